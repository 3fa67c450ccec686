// Sorts each work-group's samples into those above and below a threshold, keeping their order,
// and gathers a histogram and totals on the way.

#define GROUP 16
#define BINS 8

typedef struct {
  uint *cursor;
  uint *values;
  uint capacity;
} Queue;

typedef struct {
  uint lowest;
  uint highest;
  uint sum;
} Summary;

uint scrambled(uint value, uint salt) {
  value ^= salt * 2654435761u;
  value = (value ^ (value >> 15)) * 2246822519u;
  return (value ^ (value >> 13)) & 1023;
}

uint bin_of(uint sample) { return min(sample * BINS / 1024, (uint)(BINS - 1)); }

void count(atomic_uint *bins, uint bin, memory_scope scope) {
  atomic_fetch_add_explicit(bins + bin, 1u, memory_order_relaxed, scope);
}

void start(Summary *summary) {
  summary->lowest = UINT_MAX;
  summary->highest = 0;
  summary->sum = 0;
}

void include(Summary *summary, const uint *sample) {
  summary->lowest = min(summary->lowest, *sample);
  summary->highest = max(summary->highest, *sample);
  summary->sum += *sample;
}

void combine(Summary *summary) {
  summary->lowest = sub_group_reduce_min(summary->lowest);
  summary->highest = sub_group_reduce_max(summary->highest);
  summary->sum = sub_group_reduce_add(summary->sum);
}

void publish(const Summary *summary, atomic_uint *totals) {
  atomic_fetch_max_explicit(totals, ~summary->lowest, memory_order_relaxed, memory_scope_device);
  atomic_fetch_max_explicit(totals + 1, summary->highest, memory_order_relaxed, memory_scope_device);
  atomic_fetch_add_explicit(totals + 2, summary->sum, memory_order_acq_rel, memory_scope_device);
}

uint sum_before(const uint *counts, uint end) {
  uint sum = 0;
  for (uint n = 0; n < end; n++)
    sum += counts[n];
  return sum;
}

uint rank_in_group(uint wanted, uint *counts, uint *total) {
  uint rank = sub_group_scan_exclusive_add(wanted);
  uint found = sub_group_reduce_add(wanted);
  if (get_sub_group_local_id() == 0)
    counts[get_sub_group_id()] = found;
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  rank += sum_before(counts, get_sub_group_id());
  *total = sum_before(counts, get_num_sub_groups());
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  return rank;
}

void put(Queue *queue, uint rank, uint value) {
  uint place = *queue->cursor + rank;
  if (place < queue->capacity)
    queue->values[place] = value;
}

void raise_to(atomic_uint *record, uint value) {
  uint seen = atomic_load_explicit(record, memory_order_relaxed, memory_scope_device);
  while (seen < value &&
         !atomic_compare_exchange_strong_explicit(record, &seen, value, memory_order_relaxed,
                                                  memory_order_relaxed, memory_scope_device))
    continue;
}

uint widest_gap(const uint *values, uint item) {
  uint next = values[(item + 1) % GROUP];
  uint gap = abs_diff(values[item], next);
  for (uint step = 1; step < get_sub_group_size(); step *= 2) {
    uint lane = (get_sub_group_local_id() + step) % get_sub_group_size();
    gap = max(gap, sub_group_shuffle(gap, lane));
  }
  return gap;
}

kernel void partition(global const uint *seeds, global uint *sorted, global uint *ranks,
                      global atomic_uint *histogram, global atomic_uint *totals, uint threshold) {
  local atomic_uint bins[BINS];
  local uint counts[GROUP];
  local uint staged[GROUP];
  uint item = get_local_id(0), id = get_global_id(0);

  if (item < BINS)
    atomic_init(bins + item, 0);
  staged[item] = 0;
  work_group_barrier(CLK_LOCAL_MEM_FENCE);

  Summary summary;
  start(&summary);
  include(&summary, seeds + id);
  uint sample = scrambled(seeds[id], get_group_id(0));
  include(&summary, &sample);
  count(bins, bin_of(sample), memory_scope_work_group);

  uint cursor = 0, placed = 0;
  Queue queue = {&cursor, staged, GROUP};
  for (uint side = 0; side < 2; side++) {
    uint wanted = (sample >= threshold) == side;
    uint total;
    uint rank = rank_in_group(wanted, counts, &total);
    if (wanted) {
      put(&queue, rank, sample);
      placed = cursor + rank;
    }
    cursor += total;
  }
  work_group_barrier(CLK_LOCAL_MEM_FENCE);

  uint neighbour = sub_group_broadcast(staged[item], 0);
  sorted[id] = staged[item] + (neighbour > staged[item] ? 1024 : 0);
  ranks[id] = placed;

  combine(&summary);
  uint gap = widest_gap(staged, item);
  if (get_sub_group_local_id() == 0) {
    publish(&summary, totals);
    raise_to(totals + 4, gap);
  }
  if (item < BINS) {
    uint seen = atomic_load_explicit(bins + item, memory_order_relaxed, memory_scope_work_group);
    if (seen != 0)
      atomic_fetch_add_explicit(histogram + item, seen, memory_order_relaxed, memory_scope_device);
  }
  if (work_group_all(sample < threshold) && item == 0)
    count(totals, 3, memory_scope_device);
}
