// Matrix products and convolutions: for each of a batch of matrices, [ROWS, DEPTH] times [DEPTH, COLUMNS]. A
// convolution's rows are its output pixels, its depth is its taps times CHANNELS, and its groups are the batch.
//
// A block has a tile of the result. At batch 1 there are too few tiles to fill the card, so the depth is shared out
// too: among WARPS_DEEP warps, and among the SPLITS blocks of a cluster. They add up through shared memory.
#include "epilogue.cuh"
#include "tensor_cores.cuh"
#ifdef WINDOW_X
#include "window.cuh"
#else
struct Window {
  Window() = default;
  Window(const Arguments&, int own_row) : row(own_row) { compute_now(row); }
  bool find(const Arguments&, int, int& pixel) const {
    pixel = row;
    return true;
  }
  int row;
};
#endif

constexpr int kStageDepth = 16 * STEPS;
constexpr int kWarpRows = TILE_ROWS / WARPS_DOWN;
constexpr int kWarpColumns = TILE_COLUMNS / WARPS_ACROSS;
constexpr int kSumPitch = TILE_COLUMNS + 8;  // which keeps a warp's stores in different banks

// Odd steps exchange neighbouring rows, so that the 128 bytes of a row's two steps go to different banks.
struct Stage {
  float left[STEPS][TILE_ROWS][16];
  WEIGHT right[STEPS][TILE_COLUMNS][16];
};

struct Tile {
  int matrix;
  int row;
  int column;
};

// A thread copies LEFT_LANES elements at one depth, for several rows.
class LeftCopier {
 public:
  LeftCopier(const Arguments& arguments, const Tile& tile) : start_(INPUT + INPUT_START(tile.matrix)) {
    // Rows beyond the last repeat it. Their sums are dropped.
    UNROLLED for (int turn = 0; turn < kTurns; ++turn) {
      windows_[turn] = Window(arguments, min(tile.row + row(turn), ROWS - 1));
    }
  }

  void start(const Arguments& arguments, int first_depth, Stage& stage) const {
    const int own = threadIdx.x % kThreadsInRow * LEFT_LANES;
    const unsigned depth = first_depth + own;
    UNROLLED for (int turn = 0; turn < kTurns; ++turn) {
      if (TILE_ROWS % kRowsAtOnce != 0 && row(turn) >= TILE_ROWS) break;
      int pixel;
      const bool is_inside = windows_[turn].find(arguments, depth / CHANNELS, pixel) & (depth < DEPTH);
      const int offset = pixel * INPUT_PITCH + (int)(CHANNELS == DEPTH ? depth : depth % CHANNELS);
      start_copy<4 * LEFT_LANES>(&stage.left[own / 16][row(turn) ^ (own / 16 % 2)][own % 16],
                                 start_ + (is_inside ? offset : 0), is_inside);
    }
  }

 private:
  static constexpr int kThreadsInRow = kStageDepth / LEFT_LANES;
  static constexpr int kRowsAtOnce = THREADS / kThreadsInRow;
  static constexpr int kTurns = divide_up(TILE_ROWS, kRowsAtOnce);
  static int row(int turn) { return threadIdx.x / kThreadsInRow + turn * kRowsAtOnce; }

  const float* start_;
  Window windows_[kTurns];
};

#ifdef PACKED_WEIGHTS
// They are [matrix, step, column, 16], with zeros up to a whole step, and are divided by UNSCALE.
inline void start_right(const Arguments& arguments, const Tile& tile, int first_depth, Stage& stage) {
  constexpr int kLanes = 16 / sizeof(WEIGHT);
  constexpr int kCount = STEPS * TILE_COLUMNS * 16;
  const int steps = divide_up(DEPTH, 16);
  UNROLLED for (int first = 0; first < kCount; first += THREADS * kLanes) {
    const unsigned index = first + threadIdx.x * kLanes;
    if (kCount % (THREADS * kLanes) != 0 && index >= kCount) break;
    const int step = first_depth / 16 + index / (TILE_COLUMNS * 16);
    const int within = tile.column * 16 + index % (TILE_COLUMNS * 16);
    const bool is_inside = step < steps && (COLUMNS % TILE_COLUMNS == 0 || within < COLUMNS * 16);
    start_copy<16>(&stage.right[0][0][0] + index,
                   PACKED_WEIGHTS + (is_inside ? (tile.matrix * steps + step) * COLUMNS * 16 + within : 0), is_inside);
  }
}

// The grid asks for all of them once, while the kernel before it still runs.
inline void prefetch_weights(const Arguments& arguments) {
  constexpr int kPiece = 4096;
  if (threadIdx.x % 32 != 0) return;
  const int warps = gridDim.x * (THREADS / 32);
  for (int at = (threadIdx.x / 32 * gridDim.x + blockIdx.x) * kPiece; at < PREFETCHED_BYTES; at += warps * kPiece) {
    prefetch((const char*)PACKED_WEIGHTS + at, min(kPiece, PREFETCHED_BYTES - at));
  }
}
#else
inline void start_right(const Arguments& arguments, const Tile& tile, int first_depth, Stage& stage) {
  for (int index = threadIdx.x; index < kStageDepth * TILE_COLUMNS; index += THREADS) {
    // A warp has eight columns by four depths, which is tolerable whichever of them are neighbours.
    const int own = index % 4 + index / (4 * TILE_COLUMNS) * 4;
    const int column = index / 4 % TILE_COLUMNS;
    const bool is_inside = first_depth + own < DEPTH && tile.column + column < COLUMNS;
    const int offset = WEIGHT_OFFSET(tile.matrix, first_depth + own, tile.column + column);
    start_copy<4>(&stage.right[own / 16][column][own % 16], WEIGHTS + (is_inside ? offset : 0), is_inside);
  }
}
#endif

class WarpSums {
 public:
  void add(const Stage& stage) {
    UNROLLED for (int first = 0; first < STEPS; first += WARPS_DEEP) {
      const int step = first + layer_;
      Factors<FACTOR> columns[kWarpColumns / 8];
      UNROLLED for (int index = 0; index < kWarpColumns / 8; ++index) {
        columns[index] =
            Factors<FACTOR>(lanes_at<4>(stage.right[step][column_ + 8 * index + group_][4 * quarter_]), Side::column);
      }
      UNROLLED for (int down = 0; down < kWarpRows / 16; ++down) {
        const int row = row_ + 16 * down + (group_ ^ (step % 2));
        const Factors<FACTOR> top(lanes_at<4>(stage.left[step][row][4 * quarter_]));
        const Factors<FACTOR> bottom(lanes_at<4>(stage.left[step][row + 8][4 * quarter_]));
        UNROLLED for (int index = 0; index < kWarpColumns / 8; ++index) {
          sums_[down][index].add(top, bottom, columns[index]);
        }
      }
    }
  }

  // To [WARPS_DEEP, TILE_ROWS, kSumPitch].
  void store(float* target) const {
    target += (layer_ * TILE_ROWS + row_ + group_) * kSumPitch + column_ + 2 * quarter_;
    UNROLLED for (int down = 0; down < kWarpRows / 8; ++down) {
      UNROLLED for (int index = 0; index < kWarpColumns / 8; ++index) {
        const Sums<FACTOR>& sums = sums_[down / 2][index];
        lanes_at<2>(target[8 * down * kSumPitch + 8 * index]) = {sums.at(down % 2 * 2), sums.at(down % 2 * 2 + 1)};
      }
    }
  }

 private:
  const int group_ = threadIdx.x % 32 / 4;
  const int quarter_ = threadIdx.x % 4;
  const int column_ = threadIdx.x / 32 % WARPS_ACROSS * kWarpColumns;
  const int row_ = threadIdx.x / 32 / WARPS_ACROSS % WARPS_DOWN * kWarpRows;
  const int layer_ = WARPS_DEEP == 1 ? 0 : threadIdx.x / 32 / WARPS_ACROSS / WARPS_DOWN;
  Sums<FACTOR> sums_[kWarpRows / 16][kWarpColumns / 8];
};

// Without the tensor cores, for the rare sum in which an input was too large for float16.
__noinline__ float plain_sum(const Arguments& arguments, int matrix, int row, int column) {
  const Window window(arguments, row);
  float sum = 0;
  _Pragma("unroll 1") for (int depth = 0; depth < DEPTH; ++depth) {
    int pixel;
    if (!window.find(arguments, depth / CHANNELS, pixel)) continue;
#ifdef PACKED_WEIGHTS
    const float weight =
        widen(PACKED_WEIGHTS[((matrix * divide_up(DEPTH, 16) + depth / 16) * COLUMNS + column) * 16 + depth % 16]);
#else
    const float weight = WEIGHTS[WEIGHT_OFFSET(matrix, depth, column)];
#endif
    sum = fmaf(INPUT[INPUT_START(matrix) + pixel * INPUT_PITCH + depth % CHANNELS], weight * UNSCALE, sum);
  }
  return sum;
}

// Each block of a cluster finishes a share of the tile.
inline void finish(const Arguments& arguments, const Tile& tile, const WarpSums& sums) {
  constexpr int kShare = divide_up(TILE_ROWS * TILE_COLUMNS / LANES, SPLITS);
  constexpr int kTurns = divide_up(kShare, THREADS);
  constexpr int kBatch = kTurns < 4 ? kTurns : 4;
  const auto for_each_piece = [&](int first_turn, auto visit) {
    UNROLLED for (int turn = 0; turn < kBatch; ++turn) {
      const unsigned own = (first_turn + turn) * THREADS + threadIdx.x;
      const unsigned index = (blockIdx.x % SPLITS * kShare + own) * LANES;
      const int row = index / TILE_COLUMNS;
      const int column = index % TILE_COLUMNS;
      if (own >= kShare || row >= TILE_ROWS || tile.row + row >= ROWS || tile.column + column >= COLUMNS) continue;
      visit(turn, row * kSumPitch + column, tile.row + row + (IS_GROUPED ? 0 : tile.matrix * ROWS),
            tile.column + column + (IS_GROUPED ? tile.matrix * COLUMNS : 0));
    }
  };
  Epilogue epilogues[kBatch];
  const auto load_epilogue = [&](int turn, int, int row, int column) { epilogues[turn] = {arguments, row, column}; };

  for_each_piece(0, load_epilogue);
  float* parts = (float*)shared_memory;
  __syncthreads();
  sums.store(parts);
  if constexpr (SPLITS > 1) {
    sync_cluster();
  } else {
    __syncthreads();
  }
  for (int first_turn = 0; first_turn < kTurns; first_turn += kBatch) {
    if (first_turn > 0) for_each_piece(first_turn, load_epilogue);
    for_each_piece(first_turn, [&](int turn, int offset, int row, int column) {
      Lanes<float, LANES> total = {};
      UNROLLED for (int part = 0; part < SPLITS * WARPS_DEEP; ++part) {
        const float* source = parts + part % WARPS_DEEP * TILE_ROWS * kSumPitch + offset;
        if constexpr (SPLITS > 1) source = in_block(source, part / WARPS_DEEP);
        const Lanes<float, LANES> addend = lanes_at<LANES>(*source);
        UNROLLED for (int lane = 0; lane < LANES; ++lane) total.at[lane] += addend.at[lane];
      }
      UNROLLED for (float& lane : total.at) lane *= UNSCALE;
      if constexpr (kSame<FACTOR, float16>) {
        float all = 0;
        UNROLLED for (const float lane : total.at) all += lane;
        if (!(fabsf(all) < INFINITE)) {
          UNROLLED for (int lane = 0; lane < LANES; ++lane) {
            total.at[lane] = plain_sum(arguments, tile.matrix, tile.row + offset / kSumPitch,
                                       tile.column + offset % kSumPitch + lane);
          }
        }
      }
      epilogues[turn].store(arguments, row, column, total);
    });
  }
  if constexpr (SPLITS > 1) meet_cluster();
}

KERNEL(product) {
  const unsigned across = divide_up(COLUMNS, TILE_COLUMNS);
  const unsigned down = divide_up(ROWS, TILE_ROWS);
  const unsigned number = blockIdx.x / SPLITS;
  const Tile tile = {MATRICES == 1 ? 0 : (int)(number / across / down), (int)(number / across % down * TILE_ROWS),
                     (int)(number % across * TILE_COLUMNS)};
  // The blocks of a cluster take the stages in turn.
  const int rounds = divide_up(DEPTH, kStageDepth * SPLITS);
  const auto depth_of = [&](int round) { return (round * SPLITS + (int)(blockIdx.x % SPLITS)) * kStageDepth; };
  Stage* stages = (Stage*)shared_memory;
  const LeftCopier left(arguments, tile);
  const auto start_first_weights = [&] {
    UNROLLED for (int round = 0; round < STAGES - 1; ++round) {
      if (round < rounds) start_right(arguments, tile, depth_of(round), stages[round]);
    }
  };

#ifdef BIAS
  if (threadIdx.x < TILE_COLUMNS / 8)
    prefetch(BIAS + tile.matrix * COLUMNS + min(tile.column + 8 * (int)threadIdx.x, COLUMNS - 1));
#endif
#ifdef PACKED_WEIGHTS
  start_first_weights();
  prefetch_weights(arguments);
  await_predecessor();
#else
  await_predecessor();
  start_first_weights();
#endif
  UNROLLED for (int round = 0; round < STAGES - 1; ++round) {
    if (round < rounds) left.start(arguments, depth_of(round), stages[round]);
    end_copy_group();
  }

  WarpSums sums;
  _Pragma("unroll 1") for (int round = 0; round < rounds; ++round) {
    await_copy_groups_but<STAGES - 2>();
    __syncthreads();
    if (const unsigned next = round + STAGES - 1; next < rounds) {
      left.start(arguments, depth_of(next), stages[next % STAGES]);
      start_right(arguments, tile, depth_of(next), stages[next % STAGES]);
    }
    end_copy_group();
    sums.add(stages[(unsigned)round % STAGES]);
  }
  finish(arguments, tile, sums);
}
