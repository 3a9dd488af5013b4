//! A copy-on-write page table, for guest memory and for whatever shadows it.

use triomphe::Arc;

use super::layout::{AREA_BITS, AREA_SIZE, PAGE_BITS};
use crate::chunked::Chunked;
use crate::fingerprint::{Memo, fingerprint_of};
use crate::sharing::unshare;
use crate::unchecked::{Lease, PageCache};

const FANOUT_BITS: u32 = 6;
const FANOUT: usize = 1 << FANOUT_BITS;

/// Maps addresses to pages. Cloning costs one pointer for each 4 MiB of addresses in use.
#[derive(Debug)]
pub struct PageTable<P> {
    areas: Chunked<Area<P>>,
    /// Its rules are kept by `clone`, `insert` and `remove`.
    recent: PageCache<P>,
    spares: Spares<P>,
}

/// The last nodes to become empty. The next local is likely to need them again.
type Spares<P> = (Option<Arc<Directory<P>>>, Option<Arc<Node<P>>>);

type Area<P> = Vec<Option<Arc<Directory<P>>>>;
type Directory<P> = Node<Node<P>>;

#[derive(Debug)]
struct Node<C> {
    children: [Option<Arc<C>>; FANOUT],
    occupied: u64,
    fingerprint: Memo,
}

/// The index at each level of the table.
struct Route {
    area: usize,
    directory: usize,
    leaf: usize,
    page: usize,
}

impl Route {
    #[inline(always)]
    fn to(address: u64) -> Route {
        let page = ((address % AREA_SIZE) >> PAGE_BITS) as usize;
        Route {
            area: (address >> AREA_BITS) as usize,
            directory: page >> (2 * FANOUT_BITS),
            leaf: (page >> FANOUT_BITS) % FANOUT,
            page: page % FANOUT,
        }
    }
}

impl<P> Default for PageTable<P> {
    fn default() -> Self {
        PageTable { areas: Chunked::default(), recent: PageCache::default(), spares: (None, None) }
    }
}

impl<P> Clone for PageTable<P> {
    fn clone(&self) -> Self {
        self.recent.revoke_writes();
        PageTable { areas: self.areas.clone(), ..PageTable::default() }
    }
}

impl<C> Default for Node<C> {
    fn default() -> Self {
        Node { children: [const { None }; FANOUT], occupied: 0, fingerprint: Memo::default() }
    }
}

impl<C> Clone for Node<C> {
    fn clone(&self) -> Self {
        Node { children: self.children.clone(), occupied: self.occupied, ..Node::default() }
    }
}

impl<C> Node<C> {
    #[inline(always)]
    fn edit(node: &mut Arc<Node<C>>) -> &mut Node<C> {
        let node = unshare(node);
        node.fingerprint.clear();
        node
    }

    fn present(&self) -> impl Iterator<Item = (u64, &C)> {
        (0..).zip(&self.children).filter_map(|(index, child)| Some((index, child.as_deref()?)))
    }

    fn fingerprint(&self, key: u64, of_child: impl Fn(u64, &C) -> u64) -> u64 {
        self.fingerprint.get_or(|| {
            let mut sum = 0u64;
            let mut rest = self.occupied;
            while rest != 0 {
                let index = rest.trailing_zeros();
                rest &= rest - 1;
                if let Some(child) = &self.children[index as usize] {
                    sum = sum.wrapping_add(of_child(key << FANOUT_BITS | u64::from(index), child));
                }
            }
            sum
        })
    }
}

#[inline(always)]
fn find<P>(areas: &Chunked<Area<P>>, address: u64) -> Option<&Arc<P>> {
    let route = Route::to(address);
    let directory = areas.get(route.area)?.get(route.directory)?.as_ref()?;
    directory.children[route.leaf].as_ref()?.children[route.page].as_ref()
}

/// The caller must leave a page there.
fn place_for<'a, P>(
    areas: &'a mut Chunked<Area<P>>,
    spares: &mut Spares<P>,
    address: u64,
) -> &'a mut Option<Arc<P>> {
    let route = Route::to(address);
    while areas.count() <= route.area {
        areas.push(Vec::new());
    }
    let area = &mut areas[route.area];
    if area.len() <= route.directory {
        area.resize(route.directory + 1, None);
    }
    let directory = Node::edit(
        area[route.directory].get_or_insert_with(|| spares.0.take().unwrap_or_default()),
    );
    directory.occupied |= 1 << route.leaf;
    let leaf = Node::edit(
        directory.children[route.leaf].get_or_insert_with(|| spares.1.take().unwrap_or_default()),
    );
    leaf.occupied |= 1 << route.page;
    &mut leaf.children[route.page]
}

impl<P: Clone> PageTable<P> {
    /// The page that holds `address`, which may be anywhere in it.
    #[inline(always)]
    pub fn get(&self, address: u64) -> Option<&P> {
        self.recent.get(address).or_else(|| Some(&**find(&self.areas, address)?))
    }

    /// The same, and the next look-up of this page is faster.
    #[inline(always)]
    pub fn visit(&mut self, address: u64) -> Option<&P> {
        if self.recent.get(address).is_none() {
            return self.recall(address);
        }
        self.recent.get(address)
    }

    #[inline(never)]
    fn recall(&mut self, address: u64) -> Option<&P> {
        let page = find(&self.areas, address)?;
        self.recent.note(address, page);
        Some(page)
    }

    /// The page, copied first if another table shares it.
    #[inline(always)]
    pub fn get_mut(&mut self, address: u64) -> Option<&mut P> {
        if self.recent.get_mut(address).is_none() {
            return self.own(address);
        }
        self.recent.get_mut(address)
    }

    #[inline(never)]
    fn own(&mut self, address: u64) -> Option<&mut P> {
        let route = Route::to(address);
        let directory = self.areas.get_mut(route.area)?.get_mut(route.directory)?.as_mut()?;
        let leaf = Node::edit(directory).children[route.leaf].as_mut()?;
        let page = Node::edit(leaf).children[route.page].as_mut()?;
        Some(self.recent.own(address, page))
    }

    #[inline]
    pub(crate) fn lease(&mut self) -> &mut Lease {
        &mut self.recent.lease
    }

    /// As [`PageTable::get_mut`], with a new page if there is none.
    #[inline]
    pub fn get_or_insert_with(&mut self, address: u64, make: impl FnOnce() -> P) -> &mut P {
        if self.recent.get_mut(address).is_some() {
            return self.recent.get_mut(address).expect("it was just found");
        }
        let page = place_for(&mut self.areas, &mut self.spares, address)
            .get_or_insert_with(|| Arc::new(make()));
        self.recent.own(address, page)
    }

    /// Puts one page at every page of a range. They share it until they are changed.
    pub fn fill(&mut self, address: u64, size: u64, page: P) {
        let page = Arc::new(page);
        let last = address + size.saturating_sub(1);
        for start in (address..last >> PAGE_BITS << PAGE_BITS).step_by(1 << PAGE_BITS) {
            self.insert(start, page.clone());
        }
        self.insert(last, page);
    }

    fn insert(&mut self, address: u64, page: Arc<P>) {
        self.recent.forget(address);
        *place_for(&mut self.areas, &mut self.spares, address) = Some(page);
    }

    /// Removes every page of a range that starts on a page boundary.
    pub fn clear(&mut self, address: u64, size: u64) {
        for start in (address..address + size.max(1)).step_by(1 << PAGE_BITS) {
            if self.get(start).is_some() {
                self.remove(start);
            }
        }
    }

    /// Moves every page of a range that starts on a page boundary to another table.
    pub fn move_to(&mut self, other: &mut PageTable<P>, address: u64, size: u64) {
        for start in (address..address + size.max(1)).step_by(1 << PAGE_BITS) {
            if let Some(page) = find(&self.areas, start).cloned() {
                self.remove(start);
                other.insert(start, page);
            }
        }
    }

    fn remove(&mut self, address: u64) -> Option<()> {
        self.recent.forget(address);
        let route = Route::to(address);
        let area = &mut self.areas[route.area];
        let directory = Node::edit(area[route.directory].as_mut()?);
        let leaf = Node::edit(directory.children[route.leaf].as_mut()?);
        leaf.children[route.page] = None;
        leaf.occupied &= !(1 << route.page);
        if leaf.occupied == 0 {
            self.spares.1 = directory.children[route.leaf].take();
            directory.occupied &= !(1 << route.leaf);
        }
        if directory.occupied == 0 {
            self.spares.0 = area[route.directory].take();
            // An empty area is cloned without an allocation.
            while area.pop_if(|last| last.is_none()).is_some() {}
        }
        Some(())
    }

    /// Calls `visit` with each page and its address, in ascending order.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(u64, &P)) {
        for (area, directories) in (0u64..).zip(self.areas.iter()) {
            for (index, directory) in (0u64..).zip(directories) {
                for (at, leaf) in directory.iter().flat_map(|own| own.present()) {
                    let first = (index << FANOUT_BITS | at) << FANOUT_BITS;
                    for (at, page) in leaf.present() {
                        visit(area << AREA_BITS | (first | at) << PAGE_BITS, page);
                    }
                }
            }
        }
    }

    /// Combines the pages' fingerprints with their addresses.
    /// Only the nodes that changed since the last call are visited.
    pub(crate) fn fingerprint(&self, of_page: impl Fn(&P) -> u64) -> u64 {
        // The next write must come down the table again, to clear the memos on its way.
        self.recent.revoke_writes();
        let placed = |key, page: &P| fingerprint_of((key, of_page(page)));
        let mut sum = 0u64;
        for (area, directories) in (0u64..).zip(self.areas.iter()) {
            for (index, directory) in (0u64..).zip(directories) {
                let Some(directory) = directory else { continue };
                let of_leaf = |key, leaf: &Node<P>| leaf.fingerprint(key, placed);
                sum = sum.wrapping_add(directory.fingerprint(area << 32 | index, of_leaf));
            }
        }
        sum
    }
}
