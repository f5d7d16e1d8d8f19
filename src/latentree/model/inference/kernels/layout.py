"""Turn a tree and its rows into a circuit: a list of operations over distinct patterns.

The message from a branch depends only on that branch's columns, so it is computed once for each
distinct pattern of them, however many rows share it. Most branches have few patterns.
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
    FIELDS,
) = range(12)

# No probability is below FLOOR, so a message over SAFE_SPAN leaves cannot underflow.
FLOOR = 1e-12
SAFE_SPAN = 20
DENSITY_SPAN = 10  # the leaves that could make a message as small as a DENSITY can be
MIN_VARIANCE = 1e-4  # of a normal leaf in any direction, on its columns' standard scales
# Factors are multiplied in advance while their joint patterns stay this few and fit the cache.
# Without that, every row pays for every factor.
GROUP_SHARE = 8
GROUP_PATTERNS = 1024


@inner
def _number_pairs(a: Ids, count_a: int, b: Ids, count_b: int, out: Ids, slots: Ints) -> int:
    """Number the distinct pairs (a, b) by first appearance, and count them."""
    rows = a.size
    count = 0
    if count_a * count_b <= slots.size:
        for key in range(count_a * count_b):
            slots[key] = -1
        for row in range(rows):
            key = at(a, row) * count_b + at(b, row)
            if at(slots, key) < 0:
                slots[key] = count
                count += 1
            out[row] = at(slots, key)
    elif 4 * max(count_a, count_b) > 3 * rows:  # too few repeats to pay for finding them
        for row in range(rows):
            out[row] = row
        count = rows
    else:
        for key in range(slots.size):
            slots[key] = -1
        for row in range(rows):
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
def _copy_patterns(op: Ints, codes: Bytes, ids: Ids, out: Ids) -> None:
    start = op[SOURCE] * out.size
    if op[KIND] == LOOKUP:
        for row in range(out.size):
            out[row] = at(codes, start + row)
    else:
        for row in range(out.size):
            out[row] = at(ids, start + row)


@inner
def _join(
    ops: Ints,
    factors: Ints,
    limit: int,
    codes: Bytes,
    ids: Ids,
    out: Ids,
    spare: Ids,
    slots: Ints,
) -> tuple[int, int]:
    """Write to `out` the joint patterns of the leading factors, as many as keep within `limit`.

    Returns how many factors that is, and their number of patterns. A negative limit takes all.
    """
    _copy_patterns(ops[factors[0]], codes, ids, out)
    patterns, span = ops[factors[0], PATTERNS], ops[factors[0], SPAN]
    other, paired = spare[0], spare[1]
    for taken in range(1, factors.size):
        op = ops[factors[taken]]
        span += op[SPAN]
        if limit >= 0 and (op[PATTERNS] > limit or span > SAFE_SPAN or op[KIND] == CONSTANT):
            return taken, patterns
        _copy_patterns(op, codes, ids, other)
        count = _number_pairs(out, patterns, other, op[PATTERNS], paired, slots)
        if count > limit >= 0:
            return taken, patterns
        patterns = count
        for row in range(out.size):
            out[row] = paired[row]
    return factors.size, patterns


@inner
def _set_op(op: Ints, kind: int, node: int, states: int, patterns: int, source: int) -> None:
    op[KIND], op[NODE], op[STATES], op[PATTERNS], op[SOURCE] = kind, node, states, patterns, source
    op[TABLE], op[INDEX], op[FACTORS], op[FREE_FACTORS], op[SPAN] = -1, 0, 0, 0, 1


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
def _list_inputs(nodes: Ints, node: int, ops: Ints, output: Ints, out: Ints) -> int:
    """List the operations that feed a node: fewest patterns first, constants last."""
    count = 0
    for child in range(node + 1, len(nodes)):
        if nodes[child, NODE_PARENT] == node and output[child] >= 0:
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
    nodes: Ints, node: int, tables: Ints, ops: Ints, count: int, ids: Ids, source: int, output: Ints
) -> int:
    """Add the operations for a latent's normal leaves, from `count` on, and count the leaves."""
    leaves, last, states, rows = 0, 0, nodes[node, NODE_STATES], ids.shape[1]
    for child in range(node + 1, len(nodes)):
        if nodes[child, NODE_PARENT] == node and nodes[child, NODE_KIND] == MEASURED:
            op = ops[count + leaves]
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
            first_rows[seen] = row
            seen += at(ids, op[SOURCE] * rows + row) == seen
            if seen == patterns:
                break
        for position in range(factors):
            factor = ops[members[op[INDEX] + position]]
            start, values, lookup = factor[SOURCE] * rows, factor[VALUES], factor[KIND] == LOOKUP
            for p in range(patterns):
                row = start + at(first_rows, p)
                pattern = at(codes, row) if lookup else at(ids, row)
                index[used + p * factors + position] = values + pattern * width
        op[INDEX] = used
        used += patterns * factors


@kernel
def lay_out(nodes: Ints2, codes: Bytes2, evidence_ids: Ids2) -> tuple[Ints, Ids, Ids, Ints]:
    """Build the circuit for `nodes` [node, field], listed parents first.

    `codes` is [column, row], with a column's number of states standing for a missing cell.
    Returns the operations (inputs first, the root's product last), the products' index, each
    row's pattern in each operation, and the blocks of parameters. Those follow the order of the
    nodes, and so does the evidence in the workspace.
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

    ids = np.empty((len(evidence_ids) + 2 * latents + size // 2, rows), np.uint32)
    for sources in range(len(evidence_ids)):
        for row in range(rows):
            ids[sources, row] = evidence_ids[sources, row]
    sources = len(evidence_ids)
    capacity = 64
    while capacity < 2 * rows:
        capacity *= 2
    slots, spare = np.empty(capacity, np.int64), np.empty((2, rows), np.uint32)
    ops = np.empty((3 * size, FIELDS), np.int64)
    members, factors = np.empty(2 * size, np.int64), np.empty(size, np.int64)
    limit = min(rows // GROUP_SHARE, GROUP_PATTERNS)
    count = used = as_int(0)
    for node in range(size - 1, -1, -1):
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
        else:
            leaves = _add_density(nodes, node, tables, ops, count, ids, sources, output)
            count, sources = count + leaves + (leaves > 0), sources + (leaves > 0)
            children = _list_inputs(nodes, node, ops, output, factors)
            done = kept = as_int(0)
            patterns = -1
            while done < children:
                group = factors[done:children]
                taken, joint = _join(ops, group, limit, codes, ids, ids[sources], spare, slots)
                if taken == children > 1:
                    patterns, kept = joint, children
                    break
                factor = group[0]
                if taken > 1:
                    _set_op(ops[count], as_int(PRODUCT), as_int(-1), states, joint, sources)
                    used = _record_factors(ops, count, group[:taken], members, used)
                    factor = count
                    count += 1
                    sources += 1
                factors[kept] = factor
                kept += 1
                done += taken
            own = ids[sources]
            if node == 0 or (patterns < 0 and kept == 1):
                patterns = rows
                for row in range(rows):
                    own[row] = row
            elif patterns < 0:
                patterns = _join(ops, factors[:kept], as_int(-1), codes, ids, own, spare, slots)[1]
            _set_op(ops[count], as_int(PRODUCT), node, states, patterns, sources)
            used = _record_factors(ops, count, factors[:kept], members, used)
            sources += 1
        if node == 0:
            ops[count, TABLE] = tables[node]
        elif kind in (LATENT, BORDER):  # an edge always follows its input
            below = ops[count]
            count += 1
            _set_op(ops[count], as_int(EDGE), node, above, below[PATTERNS], below[SOURCE])
            ops[count, TABLE], ops[count, SPAN] = tables[node], below[SPAN]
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
            offset += ops[number, PATTERNS] * width_of(ops[number, STATES])
        entries += ops[number, PATTERNS] * ops[number, FACTORS]
    if offset >= 2**32:
        raise MemoryError("the circuit is too large to index")
    index = np.empty(entries, np.uint32)
    _fill_index(ops, members, codes, ids, spare[0], index)
    return ops, index, ids[:sources], blocks[:free]
