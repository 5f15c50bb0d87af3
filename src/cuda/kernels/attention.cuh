// jumar.Attention, without storing the scores. A warp has 16 queries and 32 * VALUE_BLOCKS columns of their results,
// and walks through the keys with a running peak and total. KEY_WARPS warps share the keys of the same queries.
#include "tensor_cores.cuh"

constexpr int kKeys = 16 * KEY_STEPS;  // at a time
constexpr int kColumns = 32 * VALUE_BLOCKS;
constexpr int kQueryWarps = THREADS / 32 / KEY_WARPS;

struct WarpResult {
  float sums[16][kColumns + 4];
  float peaks[16];
  float totals[16];
};

struct Matrix {
  const float* start;
  int row_stride;
  int column_stride;
  bool has_vectors;

  // Zeros beyond the last column.
  Four four_at(int row, int column, int columns) const {
    const float* first = start + row * row_stride + column * column_stride;
    Four four = {};
    if (has_vectors) {
      if (column < columns) four = lanes_at<4>(*first);
    } else {
      UNROLLED for (int lane = 0; lane < 4; ++lane) {
        if (column + lane < columns) four.at[lane] = first[lane * column_stride];
      }
    }
    return four;
  }
};

template <typename Combine>
inline float across_quarters(float value, Combine combine) {
  value = combine(value, __shfl_xor_sync(~0U, value, 1));
  return combine(value, __shfl_xor_sync(~0U, value, 2));
}

// While all scores are -inf, nothing is subtracted from them.
inline float shift_for(float peak) { return peak == -INFINITE ? 0 : peak; }

inline void attend(const Arguments& arguments, int matrix, int first_query, int first_column, WarpResult& result) {
  const int group = threadIdx.x % 32 / 4;
  const int quarter = threadIdx.x % 4;
  const Matrix queries = QUERY_MATRIX, keys = KEY_MATRIX, values = VALUE_MATRIX;
  const int rows[2] = {min(first_query + group, QUERIES - 1), min(first_query + group + 8, QUERIES - 1)};
  float peaks[2] = {-INFINITE, -INFINITE};
  float totals[2] = {};
  Sums<FACTOR> sums[VALUE_BLOCKS][4];
  await_predecessor();

  for (int first = threadIdx.x / 32 % KEY_WARPS * kKeys; first < KEYS; first += KEY_WARPS * kKeys) {
    // The keys of a lane's scores. Four of them are its depth in the second product.
    const auto key_of = [&](int index) { return first + index / 2 * 8 + 2 * quarter + index % 2; };
    Four loaded[4 * KEY_STEPS][VALUE_BLOCKS];
    UNROLLED for (int index = 0; index < 4 * KEY_STEPS; ++index) {
      UNROLLED for (int block = 0; block < VALUE_BLOCKS; ++block) {
        loaded[index][block] = values.four_at(key_of(index), first_column + 32 * block + 4 * group,
                                              key_of(index) < KEYS ? VALUE_DEPTH : 0);
      }
    }

    Sums<FACTOR> products[2 * KEY_STEPS];
    _Pragma("unroll 4") for (int step = 0; step < DEPTH; step += 16) {
      const Factors<FACTOR> top(queries.four_at(rows[0], step + 4 * quarter, DEPTH));
      const Factors<FACTOR> bottom(queries.four_at(rows[1], step + 4 * quarter, DEPTH));
      UNROLLED for (int index = 0; index < 2 * KEY_STEPS; ++index) {
        const int key = min(first + 8 * index + group, KEYS - 1);
        products[index].add(top, bottom, Factors<FACTOR>(keys.four_at(key, step + 4 * quarter, DEPTH), Side::column));
      }
    }

    Four weights[2][KEY_STEPS];
    UNROLLED for (int half = 0; half < 2; ++half) {
      float peak = peaks[half];
      UNROLLED for (int index = 0; index < 4 * KEY_STEPS; ++index) {
        const int query = rows[half];
        const int key = min(key_of(index), KEYS - 1);
        float score = products[index / 2].at(2 * half + index % 2) * SCALE;
        APPLY_MASKS
        peak = fmaxf(peak, weights[half][index / 4].at[index % 4] = key_of(index) < KEYS ? score : -INFINITE);
      }
      peak = across_quarters(peak, [](float a, float b) { return fmaxf(a, b); });
      const float factor = expf(peaks[half] - shift_for(peak));
      peaks[half] = peak;
      totals[half] *= factor;
      UNROLLED for (int index = 0; index < 4 * KEY_STEPS; ++index) {
        float& weight = weights[half][index / 4].at[index % 4];
        totals[half] += weight = expf(weight - shift_for(peak));
      }
      UNROLLED for (int index = 0; index < 8 * VALUE_BLOCKS; ++index) {
        sums[index / 8][index / 2 % 4].scale(2 * half + index % 2, factor);
      }
    }

    // Column `group` of a block's product `lane` is the block's column 4 * group + lane.
    UNROLLED for (int step = 0; step < KEY_STEPS; ++step) {
      const Factors<FACTOR> top(weights[0][step]);
      const Factors<FACTOR> bottom(weights[1][step]);
      UNROLLED for (int index = 0; index < 4 * VALUE_BLOCKS; ++index) {
        Four column;
        UNROLLED for (int key = 0; key < 4; ++key) column.at[key] = loaded[4 * step + key][index / 4].at[index % 4];
        sums[index / 4][index % 4].add(top, bottom, Factors<FACTOR>(column, Side::column));
      }
    }
  }

  UNROLLED for (int half = 0; half < 2; ++half) {
    const int row = group + 8 * half;
    const float total = across_quarters(totals[half], [](float a, float b) { return a + b; });
    if (quarter == 0) result.peaks[row] = peaks[half], result.totals[row] = total;
    UNROLLED for (int index = 0; index < 2 * VALUE_BLOCKS; ++index) {
      Four four;
      UNROLLED for (int lane = 0; lane < 4; ++lane) four.at[lane] = sums[index / 2][lane].at(2 * half + index % 2);
      lanes_at<4>(result.sums[row][index / 2 * 32 + 8 * quarter + index % 2 * 4]) = four;
    }
  }
}

KERNEL(attention) {
  const unsigned down = divide_up(QUERIES, 16 * kQueryWarps);
  const unsigned across = divide_up(VALUE_DEPTH, kColumns);
  const int first_query = blockIdx.x % down * 16 * kQueryWarps;
  const int first_column = blockIdx.x / down % across * kColumns;
  const int matrix = blockIdx.x / down / across;
  WarpResult* results = (WarpResult*)shared_memory;
  attend(arguments, matrix, first_query + threadIdx.x / 32 / KEY_WARPS * 16, first_column, results[threadIdx.x / 32]);
  __syncthreads();

  const Matrix output = OUTPUT_MATRIX;
  for (int index = 4 * threadIdx.x; index < kQueryWarps * 16 * kColumns; index += 4 * THREADS) {
    const int query = first_query + index / kColumns;
    const int column = first_column + index % kColumns;
    if (query >= QUERIES || column >= VALUE_DEPTH) continue;
    const WarpResult* parts = results + index / kColumns / 16 * KEY_WARPS;
    const int row = index / kColumns % 16;
    float peak = -INFINITE;
    UNROLLED for (int part = 0; part < KEY_WARPS; ++part) peak = fmaxf(peak, parts[part].peaks[row]);
    float total = 0;
    Four four = {};
    UNROLLED for (int part = 0; part < KEY_WARPS; ++part) {
      const float factor = expf(parts[part].peaks[row] - shift_for(peak));
      const Four addend = lanes_at<4>(parts[part].sums[row][index % kColumns]);
      total = fmaf(parts[part].totals[row], factor, total);
      UNROLLED for (int lane = 0; lane < 4; ++lane) four.at[lane] = fmaf(addend.at[lane], factor, four.at[lane]);
    }
    UNROLLED for (float& lane : four.at) lane = NAN_AS_ZERO && !(total > 0) ? 0 : lane * (1 / total);
    float* target = (float*)output.start + query * output.row_stride + column * output.column_stride;
    if (output.has_vectors) {
      lanes_at<4>(*target) = four;
    } else {
      UNROLLED for (int lane = 0; lane < 4; ++lane) {
        if (column + lane < VALUE_DEPTH) target[lane * output.column_stride] = four.at[lane];
      }
    }
  }
}
