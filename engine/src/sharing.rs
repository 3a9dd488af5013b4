//! Copy on write, for what forks have in common.

use triomphe::Arc;

/// As `Arc::make_mut`, which is too large to be inlined where nothing needs copying.
#[inline(always)]
pub fn unshare<T: Clone>(shared: &mut Arc<T>) -> &mut T {
    #[cold]
    #[inline(never)]
    fn copy<T: Clone>(shared: &mut Arc<T>) -> &mut T {
        Arc::make_mut(shared)
    }
    if shared.is_unique() {
        Arc::get_mut(shared).unwrap_or_else(|| unreachable!("nobody else could have shared it"))
    } else {
        copy(shared)
    }
}
