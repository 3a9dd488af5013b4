// `random_device`, whichever source it is asked for, reads the model's.

#include <random>
#include <sys/random.h>

namespace std {

void random_device::_M_init(const string &) {}
void random_device::_M_fini() {}
double random_device::_M_getentropy() const noexcept { return 32; }

random_device::result_type random_device::_M_getval() {
    result_type value;
    getrandom(&value, sizeof value, 0);
    return value;
}

} // namespace std
