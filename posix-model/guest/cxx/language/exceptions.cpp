// Throwing and catching, by the Itanium ABI, over the engine's unwinder.

#include <bits/cxxabi_forced.h>
#include <exception>
#include <stdlib.h>
#include <typeinfo>
#include <unwind.h>

#include "runtime.h"

namespace {

// Precedes a thrown object.
struct alignas(16) Thrown {
    int references;
    std::type_info *type;
    void (*destroy)(void *);

    static Thrown *of(void *object) { return static_cast<Thrown *>(object) - 1; }
    void *object() { return this + 1; }

    void release() {
        if (!forebode::drop_reference(references))
            return;
        if (destroy)
            destroy(object());
        free(this);
    }
};

// One journey from a `throw` to the end of its handler. A rethrow starts another, so a flight is
// caught exactly once, and belongs to one thread even if threads share the object.
struct Flight {
    _Unwind_Exception unwinding;
    // Null for an exception that C++ did not throw, which `foreign` then is until it is rethrown.
    Thrown *thrown;
    _Unwind_Exception *foreign;
    // What the handler receives.
    void *adjusted;
    Flight *caught_before;
};

// "GNUCC++" and a zero.
constexpr _Unwind_Exception_Class OWN_CLASS = 0x474e5543432b2b00;

__thread Flight *being_handled;
__thread int uncaught_count;

void *allocate_or_terminate(size_t size) {
    void *block = malloc(size);
    if (!block)
        std::terminate();
    return block;
}

Flight *new_flight() { return new (allocate_or_terminate(sizeof(Flight))) Flight{}; }

Flight *own_flight(_Unwind_Exception *exception) {
    return exception->exception_class == OWN_CLASS ? reinterpret_cast<Flight *>(exception) : nullptr;
}

// The unwinder calls this instead of a personality routine. `catch (...)` has no type.
int matches(Flight *flight, const std::type_info *clause) {
    const std::type_info *type = flight->thrown->type;
    void *object = flight->thrown->object();
    if (type->__is_pointer_p())
        object = *static_cast<void **>(object);
    if (clause && !clause->__do_catch(type, &object, 1))
        return false;
    flight->adjusted = object;
    return true;
}

void end_flight(_Unwind_Reason_Code, _Unwind_Exception *exception) {
    Thrown *thrown = own_flight(exception)->thrown;
    free(exception);
    thrown->release();
}

} // namespace

namespace __cxxabiv1 {

// `catch (__forced_unwind &)` needs the type, which comes with the destructor.
__forced_unwind::~__forced_unwind() noexcept {}

extern "C" {

void *__cxa_allocate_exception(size_t size) noexcept {
    return static_cast<Thrown *>(allocate_or_terminate(sizeof(Thrown) + size))->object();
}

void __cxa_free_exception(void *object) noexcept { free(Thrown::of(object)); }

__cxa_refcounted_exception *__cxa_init_primary_exception(void *object, std::type_info *type,
                                                         void (*destroy)(void *)) noexcept {
    *Thrown::of(object) = {0, type, destroy};
    return reinterpret_cast<__cxa_refcounted_exception *>(Thrown::of(object));
}

void *__cxa_get_exception_ptr(void *exception) noexcept {
    return static_cast<Flight *>(exception)->adjusted;
}

void *__cxa_begin_catch(void *caught) noexcept {
    auto *exception = static_cast<_Unwind_Exception *>(caught);
    Flight *flight = own_flight(exception);
    if (flight) {
        uncaught_count--;
    } else {
        flight = new_flight();
        flight->foreign = exception;
    }
    flight->caught_before = being_handled;
    being_handled = flight;
    return flight->adjusted;
}

void __cxa_end_catch() {
    Flight *flight = being_handled;
    being_handled = flight->caught_before;
    if (flight->thrown)
        return end_flight(_URC_NO_REASON, &flight->unwinding);
    if (flight->foreign)
        _Unwind_DeleteException(flight->foreign);
    free(flight);
}

std::type_info *__cxa_current_exception_type() noexcept {
    return being_handled && being_handled->thrown ? being_handled->thrown->type : nullptr;
}

// The flight takes over one reference.
[[noreturn]] static void launch(Thrown *thrown) {
    Flight *flight = new_flight();
    flight->unwinding.exception_class = OWN_CLASS;
    flight->unwinding.exception_cleanup = end_flight;
    flight->unwinding.private_1 = reinterpret_cast<_Unwind_Word>(matches);
    flight->thrown = thrown;
    uncaught_count++;
    _Unwind_RaiseException(&flight->unwinding);
    __cxa_begin_catch(flight);
    std::terminate();
}

[[noreturn]] void __cxa_throw(void *object, std::type_info *type, void (*destroy)(void *)) {
    *Thrown::of(object) = {1, type, destroy};
    launch(Thrown::of(object));
}

[[noreturn]] void __cxa_rethrow() {
    if (Flight *flight = being_handled; flight && flight->thrown) {
        forebode::add_reference(flight->thrown->references);
        launch(flight->thrown);
    } else if (flight && flight->foreign) {
        _Unwind_Exception *foreign = flight->foreign;
        flight->foreign = nullptr;
        uncaught_count++;
        _Unwind_Resume_or_Rethrow(foreign);
    }
    std::terminate();
}

} // extern "C"
} // namespace __cxxabiv1

namespace std {

int uncaught_exceptions() noexcept { return uncaught_count; }
bool uncaught_exception() noexcept { return uncaught_count > 0; }

exception_ptr::exception_ptr(void *object) noexcept : _M_exception_object(object) { _M_addref(); }
void *exception_ptr::_M_get() const noexcept { return _M_exception_object; }

void exception_ptr::_M_addref() noexcept {
    if (_M_exception_object)
        forebode::add_reference(Thrown::of(_M_exception_object)->references);
}

void exception_ptr::_M_release() noexcept {
    if (_M_exception_object)
        Thrown::of(_M_exception_object)->release();
    _M_exception_object = nullptr;
}

const type_info *exception_ptr::__cxa_exception_type() const noexcept {
    return Thrown::of(_M_exception_object)->type;
}

exception_ptr current_exception() noexcept {
    Thrown *thrown = being_handled ? being_handled->thrown : nullptr;
    return exception_ptr(thrown ? thrown->object() : nullptr);
}

void rethrow_exception(exception_ptr pointer) {
    Thrown *thrown = Thrown::of(pointer._M_exception_object);
    pointer._M_exception_object = nullptr;
    __cxxabiv1::launch(thrown);
}

nested_exception::~nested_exception() noexcept {}

} // namespace std
