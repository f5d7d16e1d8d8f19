"""Turn a tree and its rows into a circuit: a list of operations over distinct patterns.

The message from a branch depends only on that branch's columns, so it is computed once for each
distinct pattern of them, however many rows share it. Most branches have few patterns. Those
with about as many as there are rows are *streamed*: they go up and down a batch of rows at a time.
"""

import numpy as np

from latentree.arrays import Bytes, Bytes2, Ids, Ids2, Ints, Ints2
from latentree.model.inference.kernels.simd import at, width_of
from latentree.runtime.jit import as_int, inner, kernel

# Kinds of node. A BORDER node is a latent whose branch arrives as fixed soft evidence. A PRIOR
# node gives each row its own fixed distribution of the root, in place of the root's table.
# A MEASURED node is a normal leaf, whose states are its statistics.
LATENT, COLUMN, BORDER, PRIOR, MEASURED = range(5)
# Fields of a node. SOURCE is its row in `codes` (COLUMN), in `evidence_ids` (BORDER, PRIOR), or
# its first in the values (MEASURED). Its block's FAMILY, SIZE, SPREAD and ZEROS come last.
NODE_KIND, NODE_PARENT, NODE_STATES, NODE_SOURCE, NODE_PATTERNS, NODE_BLOCK = range(6)

# Families of distribution, each with its branch in the routines of `blocks`.
FREE_TABLE, ORDINAL, POISSON, NEGATIVE_BINOMIAL, NORMAL, LOG_LINEAR = range(6)
# Fields of a block of parameters: a table from START up to END, with STRIDE states of the parent.
# SIZE is its ordered answers, or a normal leaf's columns. States may differ in SPREAD and in ZEROS.
FAMILY, SIZE, SPREAD, ZEROS, START, END, STRIDE, BLOCK_FIELDS = range(8)

# Kinds of operation.
# A DENSITY is one message for all of a latent's normal leaves. Its INDEX counts the LEAF
# operations before it, which have no output, and whose INDEX counts their columns.
LOOKUP, CONSTANT, PRODUCT, EDGE, LEAF, DENSITY = range(6)
# Fields of an operation.
(
    KIND,
    NODE,  # the node that it belongs to; -1 for a partial product
    STATES,  # of its output
    PATTERNS,
    VALUES,  # where its [pattern, state] output starts in the workspace
    TABLE,  # where its [own state, parent state] table starts in the parameters; -1 for none
    SOURCE,  # its row in `codes` (LOOKUP) or in `ids` (others): each row's pattern
    INDEX,  # PRODUCT: where its [pattern, factor] workspace positions start in `index`
    FACTORS,
    FREE_FACTORS,  # the leading factors, which depend on parameters
    SPAN,  # leaves beneath it
    STREAMED,  # its patterns are the rows, of which any but a CONSTANT holds only a batch
    FIELDS,
) = range(13)

# No probability is below FLOOR, so a message over SAFE_SPAN leaves cannot underflow.
FLOOR = 1e-12
SAFE_SPAN, ANY_SPAN = 20, 2**40
DENSITY_SPAN = 10  # the leaves that could make a message as small as a DENSITY can be
MIN_VARIANCE = 1e-4  # of a normal leaf in any direction, on its columns' standard scales
# Factors are multiplied in advance while their joint patterns stay this few and fit the cache.
# Without that, every row pays for every factor.
GROUP_SHARE = 8
GROUP_CELLS = 4096  # patterns times padded states
# Rows that add to one and the same sum wait for each other. So at the root, a factor with few
# patterns has copies of each.
FEW_PATTERNS, COPIES = 16, 4
BATCH_ROWS = 128  # a power of 2, and so few that their messages stay in the nearest caches


@inner
def _number_keys(keys: Ids, bound: int, slots: Ints) -> int:
    """Number the distinct keys by first appearance, in place, and count them."""
    count = 0
    for key in range(bound):
        slots[key] = -1
    for row in range(keys.size):
        number = at(slots, keys[row])
        if number < 0:
            number = slots[keys[row]] = count
            count += 1
        keys[row] = number
    return count


@inner
def _number_pairs(a: Ids, b: Ids, count_b: int, out: Ids, slots: Ints) -> int:
    """The same for pairs (a, b), of which there could be too many for a slot each."""
    count = 0
    for key in range(slots.size):
        slots[key] = -1
    for row in range(a.size):
        key = ((at(a, row) * count_b + at(b, row)) * 0x1E3779B97F4A7C15 >> 30) & slots.size - 1
        first = at(slots, key)
        while first >= 0 and (at(a, first) != at(a, row) or at(b, first) != at(b, row)):
            key = (key + 1) & slots.size - 1
            first = at(slots, key)
        if first < 0:
            slots[key] = row
            out[row] = count
            count += 1
        else:
            out[row] = at(out, first)
    return count


@inner
def _append_digit(keys: Ids, base: int, op: Ints, codes: Bytes, ids: Ids) -> None:
    """Multiply each row's key by `base`, and add its pattern in `op`."""
    start = op[SOURCE] * keys.size
    if op[KIND] == LOOKUP:
        for row in range(keys.size):
            keys[row] = at(keys, row) * base + at(codes, start + row)
    else:
        for row in range(keys.size):
            keys[row] = at(keys, row) * base + at(ids, start + row)


@inner
def _join(
    ops: Ints,
    factors: Ints,
    limit: int,
    span: int,
    codes: Bytes,
    ids: Ids,
    out: Ids,
    spare: Ids,
    slots: Ints,
) -> tuple[int, int]:
    """Write to `out` the joint patterns of as many leading factors as have `limit` patterns and
    `span` leaves at most. Returns how many factors that is, and their number of patterns.
    """
    other, paired, none = spare[0], spare[1], as_int(0)
    taken, patterns, is_numbered = none, as_int(1), False
    while taken < factors.size:
        op = ops[factors[taken]]
        own = op[PATTERNS]
        if own > limit or op[SPAN] > span or op[KIND] == CONSTANT:
            break
        if patterns * own <= limit:  # so far, `patterns` need only be a bound
            _append_digit(out, own * (taken > 0), op, codes, ids)
            patterns, is_numbered = patterns * own, False
        elif not is_numbered:
            patterns, is_numbered = _number_keys(out, patterns, slots), True
            continue
        else:
            if patterns * own <= slots.size:
                for row in range(out.size):
                    paired[row] = out[row]
                _append_digit(paired, own, op, codes, ids)
                count = _number_keys(paired, patterns * own, slots)
            else:
                _append_digit(other, none, op, codes, ids)
                count = _number_pairs(out, other, own, paired, slots)
            if count > limit:
                break
            patterns = count
            for row in range(out.size):
                out[row] = paired[row]
        taken, span = taken + 1, span - op[SPAN]
    if taken and not is_numbered:
        patterns = _number_keys(out, patterns, slots)
    return taken, patterns


@inner
def _set_op(op: Ints, kind: int, node: int, states: int, patterns: int, source: int) -> None:
    op[KIND], op[NODE], op[STATES], op[PATTERNS], op[SOURCE] = kind, node, states, patterns, source
    op[TABLE], op[INDEX], op[FACTORS], op[FREE_FACTORS], op[SPAN] = -1, 0, 0, 0, 1
    op[STREAMED] = 0


@inner
def _record_factors(ops: Ints, product: int, factors: Ints, members: Ints, used: int) -> int:
    """Record a product's factors in `members`, from position `used` on."""
    op = ops[product]
    op[INDEX], op[FACTORS], op[SPAN] = used, factors.size, 0
    for position in range(factors.size):
        members[used + position] = factors[position]
        op[SPAN] += ops[factors[position], SPAN]
        op[FREE_FACTORS] += ops[factors[position], KIND] != CONSTANT
    return used + factors.size


@inner
def _list_inputs(children: Ints, ops: Ints, output: Ints, out: Ints) -> int:
    """List the operations that feed a node: fewest patterns first, constants last."""
    count = 0
    for child in children:
        if output[child] >= 0:
            op = ops[output[child]]
            place = count
            while place > 0 and op[KIND] != CONSTANT:
                before = ops[out[place - 1]]
                if before[KIND] != CONSTANT and before[PATTERNS] <= op[PATTERNS]:
                    break
                out[place] = out[place - 1]
                place -= 1
            out[place] = output[child]
            count += 1
    return count


@inner
def _add_density(
    nodes: Ints,
    children: Ints,
    tables: Ints,
    ops: Ints,
    count: int,
    ids: Ids,
    source: int,
    output: Ints,
) -> int:
    """Add the operations for a latent's normal leaves, from `count` on, and count the leaves."""
    leaves, last, states, rows = 0, 0, 0, ids.shape[1]
    for child in children:
        if nodes[child, NODE_KIND] == MEASURED:
            op, states = ops[count + leaves], nodes[nodes[child, NODE_PARENT], NODE_STATES]
            _set_op(op, as_int(LEAF), child, states, as_int(0), nodes[child, NODE_SOURCE])
            op[TABLE], op[INDEX] = tables[child], nodes[child, NODE_BLOCK + SIZE]
            leaves, last = leaves + 1, child
    if leaves:
        op, output[last] = ops[count + leaves], count + leaves
        _set_op(op, as_int(DENSITY), as_int(-1), states, rows, source)
        op[INDEX], op[SPAN] = leaves, DENSITY_SPAN
        for row in range(rows):
            ids[source, row] = row
    return leaves


@inner
def _fill_index(
    ops: Ints, members: Ints, codes: Bytes, ids: Ids, first_rows: Ids, index: Ids
) -> None:
    rows = first_rows.size
    used = 0
    for number in range(len(ops)):
        op = ops[number]
        if op[KIND] != PRODUCT:
            continue
        patterns, factors, width = op[PATTERNS], op[FACTORS], width_of(op[STATES])
        seen = 0
        for row in range(rows):
            if patterns == rows:
                first_rows[row] = row
            elif seen < patterns and at(ids, op[SOURCE] * rows + row) == seen:
                first_rows[seen] = row
                seen += 1
        for position in range(factors):
            factor = ops[members[op[INDEX] + position]]
            start, values, lookup = factor[SOURCE] * rows, factor[VALUES], factor[KIND] == LOOKUP
            mask = BATCH_ROWS - 1 if factor[STREAMED] else -1
            for p in range(patterns):
                row = start + at(first_rows, p)
                pattern = at(codes, row) if lookup else at(ids, row) & mask
                index[np.uint64(used + p * factors + position)] = values + pattern * width
        op[INDEX] = used
        used += patterns * factors


@kernel
def lay_out(
    nodes: Ints2, codes: Bytes2, evidence_ids: Ids2, streams: bool
) -> tuple[Ints, Ids, Ids, Ints]:
    """Build the circuit for `nodes` [node, field], listed parents first.

    `codes` is [column, row], with a column's number of states standing for a missing cell.
    Returns the operations (inputs first, the root's product last), the products' index, each
    row's pattern in each operation, and the blocks of parameters. Those follow the order of the
    nodes, and so does the evidence in the workspace. Without `streams`, only the root streams.
    """
    rows, size = codes.shape[1], len(nodes)
    tables, output = np.empty(size, np.int64), np.empty(size, np.int64)
    blocks = np.empty((size, BLOCK_FIELDS), np.int64)
    parameters = free = sources = latents = 0
    free_root = True
    for node in range(size):
        free_root &= nodes[node, NODE_KIND] != PRIOR
        latents += nodes[node, NODE_KIND] == LATENT
    for node in range(size):
        tables[node] = -1
        if nodes[node, NODE_KIND] != PRIOR and (node > 0 or free_root):
            tables[node] = parameters
            above = nodes[nodes[node, NODE_PARENT], NODE_STATES] if node > 0 else 1
            parameters += above * nodes[node, NODE_STATES]
            for field in range(START):
                blocks[free, field] = nodes[node, NODE_BLOCK + field]
            blocks[free, STRIDE] = above
            blocks[free, START], blocks[free, END] = tables[node], parameters
            free += 1

    ids = np.empty((len(evidence_ids) + 2 * latents + size, rows), np.uint32)
    for sources in range(len(evidence_ids)):
        for row in range(rows):
            ids[sources, row] = evidence_ids[sources, row]
    sources = len(evidence_ids)
    capacity = 64
    while capacity < 2 * rows:
        capacity *= 2
    slots, spare = np.empty(capacity, np.int64), np.empty((2, rows), np.uint32)
    ops = np.empty((4 * size, FIELDS), np.int64)
    members, factors = np.empty(3 * size, np.int64), np.empty(size, np.int64)
    eldest, sibling = np.empty(size, np.int64), np.empty(size, np.int64)
    family = np.empty(size, np.int64)
    for node in range(size):
        eldest[node] = 0
    count = used = as_int(0)
    for node in range(size - 1, -1, -1):
        sibling[node] = eldest[nodes[node, NODE_PARENT]]
        child, brood = eldest[node], 0
        eldest[nodes[node, NODE_PARENT]] = node
        kind, states = nodes[node, NODE_KIND], nodes[node, NODE_STATES]
        source, above = nodes[node, NODE_SOURCE], nodes[nodes[node, NODE_PARENT], NODE_STATES]
        if kind == MEASURED:
            output[node] = -1
            continue
        if kind == COLUMN:
            _set_op(ops[count], as_int(LOOKUP), node, above, states + 1, source)
            ops[count, TABLE] = tables[node]
        elif kind != LATENT:
            patterns = nodes[node, NODE_PATTERNS]
            _set_op(ops[count], as_int(CONSTANT), node, states, patterns, source)
            if streams and kind == BORDER and patterns == rows:
                misplaced = 0
                for row in range(rows):
                    misplaced += ids[source, row] != row
                ops[count, STREAMED] = misplaced == 0
        else:
            while child:
                family[brood], child, brood = child, sibling[child], brood + 1
            leaves = _add_density(nodes, family[:brood], tables, ops, count, ids, sources, output)
            count, sources = count + leaves + (leaves > 0), sources + (leaves > 0)
            children = _list_inputs(family[:brood], ops, output, factors)
            done = kept = patterns = as_int(0)
            limit = min(rows // GROUP_SHARE, max(GROUP_CELLS // width_of(states), 64))
            while done < children:
                group, own, span = factors[done:children], ids[sources], as_int(SAFE_SPAN)
                taken, joint = as_int(1), as_int(0)
                is_copied = node == 0 and streams and ops[group[0], PATTERNS] <= FEW_PATTERNS
                if group.size > 1 or is_copied:
                    taken, joint = _join(ops, group, limit, span, codes, ids, own, spare, slots)
                if taken == children > 1:
                    patterns, kept = joint, children
                    break
                is_copied &= taken > 0 and joint <= FEW_PATTERNS and COPIES * joint <= limit
                if is_copied:
                    for row in range(rows):
                        own[row] = at(own, row) * COPIES + (row & COPIES - 1)
                    joint = _number_keys(own, COPIES * joint, slots)
                factor = group[0]
                if taken > 1 or is_copied:
                    _set_op(ops[count], as_int(PRODUCT), as_int(-1), states, joint, sources)
                    used = _record_factors(ops, count, group[:taken], members, used)
                    factor = count
                    count += 1
                    sources += 1
                factors[kept] = factor
                kept += 1
                done += max(taken, 1)
            own, group = ids[sources], factors[:kept]
            # Fewer repeats than these would not pay for finding them.
            if node > 0 and patterns == 0 and 3 * ops[group[kept - 1], PATTERNS] <= rows:
                span = as_int(ANY_SPAN)
                taken, joint = _join(ops, group, rows // 2, span, codes, ids, own, spare, slots)
                patterns = joint * (taken == kept)
            if node == 0 or patterns == 0:
                patterns = rows
                for row in range(rows):
                    own[row] = row
            _set_op(ops[count], as_int(PRODUCT), node, states, patterns, sources)
            ops[count, STREAMED] = node == 0 or (streams and patterns == rows)
            used = _record_factors(ops, count, group, members, used)
            sources += 1
        if node == 0:
            ops[count, TABLE] = tables[node]
        elif kind in (LATENT, BORDER):  # an edge always follows its input
            below = ops[count]
            count += 1
            _set_op(ops[count], as_int(EDGE), node, above, below[PATTERNS], below[SOURCE])
            ops[count, TABLE], ops[count, SPAN] = tables[node], below[SPAN]
            ops[count, STREAMED] = below[STREAMED]
        output[node] = count
        count += 1

    ops = ops[:count]
    offset = entries = 0
    for number in range(count - 1, -1, -1):
        if ops[number, KIND] == CONSTANT:
            ops[number, VALUES] = offset
            offset += ops[number, PATTERNS] * width_of(ops[number, STATES])
    for number in range(count):
        if ops[number, KIND] != CONSTANT:
            ops[number, VALUES] = offset
            held = BATCH_ROWS if ops[number, STREAMED] else ops[number, PATTERNS]
            offset += held * width_of(ops[number, STATES])
        entries += ops[number, PATTERNS] * ops[number, FACTORS]
    if offset >= 2**32:
        raise MemoryError("the circuit is too large to index")
    index = np.empty(entries, np.uint32)
    _fill_index(ops, members, codes, ids, spare[0], index)
    return ops, index, ids[:sources], blocks[:free]
