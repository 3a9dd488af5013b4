// The red-black tree behind `map` and `set`.
//
// The header node is red. Its parent is the root, and its children are the least and the greatest
// node. The root's parent is the header.

#include <bits/stl_tree.h>

namespace {

using TreeNode = std::_Rb_tree_node_base;
using std::_S_black, std::_S_red;

enum Side : bool { LEFT, RIGHT };

Side opposite(Side side) { return Side(!side); }
TreeNode *&child(TreeNode *node, Side side) { return side ? node->_M_right : node->_M_left; }
Side side_of(TreeNode *node) { return Side(node != node->_M_parent->_M_left); }
bool is_red(TreeNode *node) { return node && node->_M_color == _S_red; }

TreeNode *outermost(TreeNode *node, Side side) {
    while (TreeNode *next = child(node, side))
        node = next;
    return node;
}

// The next node towards `side`, or else the header.
TreeNode *neighbour(TreeNode *node, Side side) {
    if (TreeNode *below = child(node, side))
        return outermost(below, opposite(side));
    for (;;) {
        TreeNode *parent = node->_M_parent;
        if (node != child(parent, side))
            return parent;
        // The header can have the root as a child too, and is the parent of its own parent.
        if (parent->_M_parent == node)
            return parent;
        node = parent;
    }
}

// Hangs `successor`, which may be null, where `node` hangs.
void replace(TreeNode *node, TreeNode *successor, TreeNode &header) {
    TreeNode *parent = node->_M_parent;
    (parent == &header ? header._M_parent : child(parent, side_of(node))) = successor;
    if (successor)
        successor->_M_parent = parent;
}

void adopt(TreeNode *parent, Side side, TreeNode *node) {
    child(parent, side) = node;
    if (node)
        node->_M_parent = parent;
}

// `node` goes down towards `side`.
void rotate(TreeNode *node, Side side, TreeNode &header) {
    TreeNode *rising = child(node, opposite(side));
    adopt(node, opposite(side), child(rising, side));
    replace(node, rising, header);
    adopt(rising, side, node);
}

// The paths through `node`, a child of `parent` that may be null, are one black node short.
void restore_black_height(TreeNode *node, TreeNode *parent, TreeNode &header) {
    while (parent != &header && !is_red(node)) {
        Side near = Side(node != parent->_M_left), far = opposite(near);
        TreeNode *sibling = child(parent, far);
        if (is_red(sibling)) {
            std::swap(sibling->_M_color, parent->_M_color);
            rotate(parent, near, header);
        } else if (is_red(child(sibling, far))) {
            sibling->_M_color = parent->_M_color;
            parent->_M_color = child(sibling, far)->_M_color = _S_black;
            return rotate(parent, near, header);
        } else if (is_red(child(sibling, near))) {
            std::swap(sibling->_M_color, child(sibling, near)->_M_color);
            rotate(sibling, far, header);
        } else {
            sibling->_M_color = _S_red;
            node = parent;
            parent = node->_M_parent;
        }
    }
    if (node)
        node->_M_color = _S_black;
}

} // namespace

namespace std {

TreeNode *_Rb_tree_increment(TreeNode *node) noexcept { return neighbour(node, RIGHT); }

TreeNode *_Rb_tree_decrement(TreeNode *node) noexcept {
    bool is_header = is_red(node) && node->_M_parent->_M_parent == node;
    return is_header ? node->_M_right : neighbour(node, LEFT);
}

const TreeNode *_Rb_tree_increment(const TreeNode *node) noexcept {
    return _Rb_tree_increment(const_cast<TreeNode *>(node));
}

const TreeNode *_Rb_tree_decrement(const TreeNode *node) noexcept {
    return _Rb_tree_decrement(const_cast<TreeNode *>(node));
}

void _Rb_tree_insert_and_rebalance(bool goes_left, TreeNode *node, TreeNode *parent,
                                   TreeNode &header) noexcept {
    *node = {_S_red, parent, nullptr, nullptr};
    if (parent == &header) {
        header._M_parent = header._M_left = header._M_right = node;
    } else {
        Side side = goes_left ? LEFT : RIGHT;
        child(parent, side) = node;
        if (child(&header, side) == parent)
            child(&header, side) = node;
    }
    while ((parent = node->_M_parent) != &header && is_red(parent)) {
        TreeNode *grandparent = parent->_M_parent;
        Side side = side_of(parent);
        if (TreeNode *uncle = child(grandparent, opposite(side)); is_red(uncle)) {
            parent->_M_color = uncle->_M_color = _S_black;
            grandparent->_M_color = _S_red;
            node = grandparent;
        } else if (side_of(node) != side) {
            rotate(parent, side, header);
            node = parent;
        } else {
            std::swap(parent->_M_color, grandparent->_M_color);
            return rotate(grandparent, opposite(side), header);
        }
    }
    if (parent == &header)
        node->_M_color = _S_black;
}

TreeNode *_Rb_tree_rebalance_for_erase(TreeNode *node, TreeNode &header) noexcept {
    for (Side side : {LEFT, RIGHT})
        if (child(&header, side) == node)
            child(&header, side) = neighbour(node, opposite(side));

    // `leaving` has at most one child, which moves up. If it is not `node`, it takes that one's place.
    bool has_both = node->_M_left && node->_M_right;
    TreeNode *leaving = has_both ? outermost(node->_M_right, LEFT) : node;
    TreeNode *orphan = leaving->_M_left ? leaving->_M_left : leaving->_M_right;
    TreeNode *parent = leaving->_M_parent;
    bool was_black = !is_red(leaving);
    replace(leaving, orphan, header);
    if (has_both) {
        replace(node, leaving, header);
        adopt(leaving, LEFT, node->_M_left);
        adopt(leaving, RIGHT, node->_M_right);
        leaving->_M_color = node->_M_color;
    }
    if (was_black)
        restore_black_height(orphan, parent == node ? leaving : parent, header);
    return node;
}

unsigned _Rb_tree_black_count(const TreeNode *node, const TreeNode *root) noexcept {
    unsigned count = 0;
    for (; node; node = node == root ? nullptr : node->_M_parent)
        count += node->_M_color == _S_black;
    return count;
}

} // namespace std
