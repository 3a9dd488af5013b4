// Run-time types as the Itanium ABI lays them out: `dynamic_cast`, and which handler takes what.

#include <stddef.h>
#include <typeinfo>

#include "runtime.h"

// The compiler makes the objects. <cxxabi.h> is left out, for it would dictate the algorithms too.
namespace __cxxabiv1 {

// With this destructor, the compiler emits the objects for `int`, `char *` and the like.
struct __fundamental_type_info : std::type_info {
    ~__fundamental_type_info() override;
};

struct __array_type_info : std::type_info {
    ~__array_type_info() override;
};

struct __function_type_info : std::type_info {
    ~__function_type_info() override;
};

struct __enum_type_info : std::type_info {
    ~__enum_type_info() override;
};

struct __class_type_info : std::type_info {
    ~__class_type_info() override;
};

// One public base, not virtual, at the start of the object.
struct __si_class_type_info : __class_type_info {
    ~__si_class_type_info() override;
    const std::type_info *base;
};

struct __vmi_class_type_info : __class_type_info {
    ~__vmi_class_type_info() override;
    unsigned flags, base_count;
    struct Base {
        const std::type_info *type;
        unsigned long is_virtual : 1, is_public : 1, : 6;
        // For a virtual base, where in the virtual table its offset is.
        long offset : 56;
    } bases[];
};

struct __pbase_type_info : std::type_info {
    ~__pbase_type_info() override;
    enum : unsigned { CONST = 0x1, QUALIFIERS = 0x7, NOEXCEPT = 0x40 };
    unsigned flags;
    const std::type_info *pointee;
};

struct __pointer_type_info : __pbase_type_info {
    ~__pointer_type_info() override;
};

struct __pointer_to_member_type_info : __pbase_type_info {
    ~__pointer_to_member_type_info() override;
    const std::type_info *owner;
};

__fundamental_type_info::~__fundamental_type_info() {}
__array_type_info::~__array_type_info() {}
__function_type_info::~__function_type_info() {}
__enum_type_info::~__enum_type_info() {}
__class_type_info::~__class_type_info() {}
__si_class_type_info::~__si_class_type_info() {}
__vmi_class_type_info::~__vmi_class_type_info() {}
__pbase_type_info::~__pbase_type_info() {}
__pointer_type_info::~__pointer_type_info() {}
__pointer_to_member_type_info::~__pointer_to_member_type_info() {}

} // namespace __cxxabiv1

namespace {

using namespace __cxxabiv1;
using std::type_info;

template <class Kind> const Kind *as(const type_info *type) {
    return &typeid(*type) == &typeid(Kind) ? static_cast<const Kind *>(type) : nullptr;
}

struct Subobject {
    const type_info *type;
    // Null in a search from a null pointer, which can still tell subobjects apart by what follows.
    char *address;
    bool is_public = true;
    // The nearest virtual base that holds it, and where.
    const type_info *holder = nullptr;
    ptrdiff_t offset = 0;

    Subobject base(const __vmi_class_type_info::Base &base) const {
        ptrdiff_t distance = base.offset;
        if (base.is_virtual && address)
            distance = *reinterpret_cast<ptrdiff_t *>(*reinterpret_cast<char **>(address) + distance);
        return {base.type, address ? address + distance : nullptr, is_public && base.is_public,
                base.is_virtual ? base.type : holder, base.is_virtual ? 0 : offset + distance};
    }
};

// Calls `visit` once for each path from `object` to a subobject of type `wanted`.
template <class Visit> void for_each_path(Subobject object, const type_info *wanted, Visit visit) {
    if (*object.type == *wanted) {
        visit(object);
    } else if (auto *single = as<__si_class_type_info>(object.type)) {
        object.type = single->base;
        for_each_path(object, wanted, visit);
    } else if (auto *several = as<__vmi_class_type_info>(object.type)) {
        for (unsigned index = 0; index < several->base_count; index++)
            for_each_path(object.base(several->bases[index]), wanted, visit);
    }
}

struct Candidates {
    Subobject first{nullptr, nullptr, false};
    bool is_ambiguous = false;

    void add(const Subobject &other) {
        if (!first.type)
            first = other;
        is_ambiguous |= other.holder != first.holder || other.offset != first.offset;
        first.is_public |= other.is_public;
    }

    bool has_one_public() const { return first.is_public && !is_ambiguous; }
};

bool upcast(const type_info *from, const type_info *to, void *&object) {
    Candidates bases;
    for_each_path({from, static_cast<char *>(object)}, to, [&](auto &base) { bases.add(base); });
    if (bases.has_one_public())
        object = bases.first.address;
    return bases.has_one_public();
}

// `object` is the thrown pointer at the outermost level, where more conversions are allowed.
bool pointer_converts(const type_info *from, const type_info *to, void **object,
                      bool may_add_qualifiers) {
    auto *member = as<__pointer_to_member_type_info>(from);
    if (&typeid(*from) != &typeid(*to) || (!member && !from->__is_pointer_p()))
        return false;
    if (member && *member->owner != *as<__pointer_to_member_type_info>(to)->owner)
        return false;
    auto &source = *static_cast<const __pbase_type_info *>(from);
    auto &target = *static_cast<const __pbase_type_info *>(to);
    unsigned added = target.flags & ~source.flags, lost = source.flags & ~target.flags;
    if (lost & source.QUALIFIERS || (added & source.QUALIFIERS && !may_add_qualifiers))
        return false;
    if (added & source.NOEXCEPT || (lost & source.NOEXCEPT && !object))
        return false;
    if (*source.pointee == *target.pointee)
        return true;
    if (object && !member) {
        if (*target.pointee == typeid(void))
            return !source.pointee->__is_function_p();
        if (upcast(source.pointee, target.pointee, *object))
            return true;
    }
    may_add_qualifiers &= bool(target.flags & target.CONST);
    return pointer_converts(source.pointee, target.pointee, nullptr, may_add_qualifiers);
}

// What a handler of type `type` receives for `throw nullptr`.
bool null_converts(const type_info *type, void *&object) {
    static const ptrdiff_t null_data_member = -1, null_member_function[2] = {};
    if (type->__is_pointer_p())
        object = nullptr;
    else if (auto *member = as<__pointer_to_member_type_info>(type))
        object = const_cast<ptrdiff_t *>(member->pointee->__is_function_p() ? null_member_function
                                                                            : &null_data_member);
    else
        return false;
    return true;
}

} // namespace

std::type_info::~type_info() {}
bool std::type_info::__is_pointer_p() const { return as<__pointer_type_info>(this); }
bool std::type_info::__is_function_p() const { return as<__function_type_info>(this); }

bool std::type_info::__do_upcast(const __class_type_info *base, void **object) const {
    return upcast(this, base, *object);
}

// `*object` is the address of what was thrown or, if that is a pointer, its value.
bool std::type_info::__do_catch(const type_info *thrown, void **object, unsigned) const {
    return upcast(thrown, this, *object) || pointer_converts(thrown, this, object, true) ||
           (*thrown == typeid(nullptr) && null_converts(this, *object));
}

extern "C" void *__dynamic_cast(char *source, const type_info *source_type,
                                const type_info *target_type, ptrdiff_t offset_in_target) {
    struct Prefix {
        ptrdiff_t offset_to_whole;
        const type_info *whole_type;
    } prefix = (*reinterpret_cast<Prefix **>(source))[-1];
    Subobject whole{prefix.whole_type, source + prefix.offset_to_whole};
    if (whole.type == target_type && offset_in_target >= 0 &&
        whole.address + offset_in_target == source)
        return whole.address;

    // The paths from an object down to `source`.
    auto paths_from = [&](const Subobject &object) {
        Candidates paths;
        for_each_path({object.type, object.address}, source_type, [&](auto &base) {
            if (base.address == source)
                paths.add(base);
        });
        return paths.first;
    };
    Candidates derived, all;
    for_each_path(whole, target_type, [&](Subobject target) {
        all.add(target);
        if (Subobject path = paths_from(target); path.type) {
            target.is_public = path.is_public;
            derived.add(target);
        }
    });
    if (derived.has_one_public())
        return derived.first.address;
    return all.has_one_public() && paths_from(whole).is_public ? all.first.address : nullptr;
}
