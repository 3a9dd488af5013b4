// The ring of nodes behind `list`.

#include <list>

namespace std::__detail {

static void connect(_List_node_base *first, _List_node_base *second) {
    first->_M_next = second;
    second->_M_prev = first;
}

void _List_node_base::_M_hook(_List_node_base *position) noexcept {
    connect(position->_M_prev, this);
    connect(this, position);
}

void _List_node_base::_M_unhook() noexcept { connect(_M_prev, _M_next); }

// Moves the nodes from `first` up to `end` to just before this one.
void _List_node_base::_M_transfer(_List_node_base *first, _List_node_base *end) noexcept {
    if (this == end || first == end)
        return;
    _List_node_base *last = end->_M_prev;
    connect(first->_M_prev, end);
    connect(_M_prev, first);
    connect(last, this);
}

void _List_node_base::_M_reverse() noexcept {
    _List_node_base *node = this;
    do {
        std::swap(node->_M_next, node->_M_prev);
        node = node->_M_prev;
    } while (node != this);
}

void _List_node_base::swap(_List_node_base &one, _List_node_base &other) noexcept {
    _List_node_base spare{&spare, &spare};
    spare._M_transfer(one._M_next, &one);
    one._M_transfer(other._M_next, &other);
    other._M_transfer(spare._M_next, &spare);
}

} // namespace std::__detail
