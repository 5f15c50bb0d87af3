// What the Python tests cannot see: every instruction set between guard pages, and the paths to a tensor.
#include <gtest/gtest.h>

#include <cstdio>  // jpeglib.h needs FILE
// clang-format off
#include <jpeglib.h>
// clang-format on

#include <cmath>
#include <cstdlib>
#include <random>

#include "base/cpu.h"
#include "media/codecs.h"
#include "media/encode.h"
#include "media/resize.h"
#include "media/to_tensor.h"
#include "support/guarded_memory.h"

namespace jumar::media {
namespace {

using File = std::vector<std::byte>;

class OnIsa {
 public:
  explicit OnIsa(Isa isa) { setenv("JUMAR_ISA", to_string(isa).c_str(), 1); }
  ~OnIsa() { unsetenv("JUMAR_ISA"); }
};

struct GuardedFrame {
  GuardedFrame(PixelFormat format, Size size, Flush flush)
      : bytes(frame_bytes(format, tight_strides(format, size))),
        memory(bytes, flush),
        frame(frame_in({memory.data(), bytes}, format, size, tight_strides(format, size))) {}

  File content() const { return {memory.data(), memory.data() + bytes}; }

  size_t bytes;
  GuardedMemory memory;
  Frame frame;
};

// Noise, enlarged `smoothness` times.
Picture picture_of(Size size, int64_t smoothness) {
  Picture noise({size.width / smoothness + 1, size.height / smoothness + 1});
  std::minstd_rand random(1);
  std::generate_n(noise.row(0), noise.row_bytes() * noise.height(), [&] { return 64 + random() % 128; });
  return resize(noise, size, {0, 0, size}, Filter::bicubic);
}

struct JpegOptions {
  int columns = 2;  // that share chroma; 0 for grey
  int rows = 2;
  int quality = 90;
  unsigned restart_interval = 0;
  bool optimises = false;
  bool is_progressive = false;
  uint8_t orientation = 1;
};

File jpeg_of(Picture picture, const JpegOptions& options) {
  jpeg_compress_struct state{};
  jpeg_error_mgr errors{};
  state.err = jpeg_std_error(&errors);
  jpeg_create_compress(&state);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&state, &bytes, &size);
  state.image_width = picture.width();
  state.image_height = picture.height();
  state.input_components = 3;
  state.in_color_space = JCS_RGB;
  jpeg_set_defaults(&state);
  jpeg_set_quality(&state, options.quality, TRUE);
  if (options.columns == 0) jpeg_set_colorspace(&state, JCS_GRAYSCALE);
  state.comp_info[0].h_samp_factor = std::max(options.columns, 1);
  state.comp_info[0].v_samp_factor = options.rows;
  state.restart_interval = options.restart_interval;
  state.optimize_coding = options.optimises ? TRUE : FALSE;
  if (options.is_progressive) jpeg_simple_progression(&state);
  jpeg_start_compress(&state, TRUE);
  const JOCTET exif[] = {
      'E', 'x', 'i', 'f', 0, 0, 'I', 'I', 42, 0, 8, 0, 0, 0, 1, 0, 0x12, 1, 3, 0, 1, 0, 0, 0, options.orientation,
      0,   0,   0};
  jpeg_write_marker(&state, JPEG_APP0 + 1, exif, sizeof exif);
  for (int64_t y = 0; y < picture.height(); ++y) {
    JSAMPROW row = picture.row(y);
    jpeg_write_scanlines(&state, &row, 1);
  }
  jpeg_finish_compress(&state);
  jpeg_destroy_compress(&state);
  File file(reinterpret_cast<std::byte*>(bytes), reinterpret_cast<std::byte*>(bytes) + size);
  std::free(bytes);
  return file;
}

// Pillow's pixels, as test_pictures.py shows.
Tensor as_pillow(const Picture& picture, const TensorRecipe& recipe) {
  const Size size = recipe.keeps_proportions ? size_covering(picture.size(), recipe.resized) : recipe.resized;
  const Filter filter = recipe.interpolation == Interpolation::antialiased_bicubic ? Filter::bicubic : Filter::bilinear;
  return normalize(resize(picture, size, centred(size, recipe.size), filter), recipe.normalization, recipe.layout);
}

struct Difference {
  double largest = 0;
  double mean = 0;
};

Difference difference(Tensor expected, FunctionRef<void(float*)> make) {
  const std::span<float> values = expected.values<float>();
  const GuardedMemory memory(values.size_bytes(), Flush::end);
  auto* actual = reinterpret_cast<float*>(memory.data());
  make(actual);
  Difference result;
  for (const float value : values) {
    const double error = std::abs(*actual++ - value);
    if (!(error <= result.largest)) result.largest = error;  // NaN too
    result.mean += error / static_cast<double>(values.size());
  }
  return result;
}

TEST(Frames, EveryInstructionSetGivesTheSameBytes) {
  constexpr int kFormats = static_cast<int>(PixelFormat::bgra) + 1;
  std::minstd_rand random(1);
  const auto below = [&](int64_t end) { return static_cast<int64_t>(random() % end); };
  for (int round = 0; round < 4 * kFormats * kFormats; ++round) {
    const Flush flush = below(2) == 0 ? Flush::start : Flush::end;
    const Size size{1 + below(below(2) == 0 ? 300 : 70), 1 + below(12)};
    const GuardedFrame source(static_cast<PixelFormat>(round % kFormats), size, flush);
    std::generate_n(source.memory.data(), source.bytes, [&] { return static_cast<std::byte>(random()); });
    const int64_t left = below(std::min<int64_t>(size.width, 3));
    const int64_t top = below(std::min<int64_t>(size.height, 3));
    const Rectangle from{left, top, {size.width - left, size.height - top}};
    const Size to = below(2) == 0 ? from.size : Size{1 + below(150), 1 + below(12)};
    const auto interpolation = static_cast<Interpolation>(below(5));

    const auto result_on = [&](Isa isa) {
      const OnIsa on(isa);
      const GuardedFrame target(static_cast<PixelFormat>(round / kFormats % kFormats), to, flush);
      convert(source.frame, from, target.frame, target.frame.whole(), interpolation);
      return target.content();
    };
    const File expected = result_on(Isa::scalar);
    for (const Isa isa : supported_isas()) ASSERT_TRUE(result_on(isa) == expected) << to_string(isa) << " " << round;
  }
}

TEST(Frames, ATensorIsPillowsWithinTheRoundingOfTwoPasses) {
  const Picture picture = picture_of({301, 203}, 1);
  std::vector<Isa> isas = supported_isas();
  isas.push_back(Isa::scalar);
  for (int round = 0; const Channels channels : {Channels::rgb, Channels::bgr, Channels::grey}) {
    for (const Layout layout : {Layout::chw, Layout::hwc}) {
      for (const Size size : {Size{3, 2}, Size{67, 45}, Size{350, 220}}) {
        const TensorRecipe recipe{
            size,
            {size.width + 9, size.height + 4},
            round % 4 < 2,
            round % 2 == 0 ? Interpolation::antialiased_bilinear : Interpolation::antialiased_bicubic,
            {channels, 0.5, {10, 20, 30}, {0.5, 1, 2}},
            layout};
        for (const Isa isa : isas) {
          const OnIsa on(isa);
          const auto make = [&](float* target) { to_tensor(frame_of(picture), recipe, target); };
          EXPECT_LE(difference(as_pillow(picture, recipe), make).largest, 2) << round << " " << to_string(isa);
        }
        ++round;
      }
    }
  }
}

TEST(Frames, AReducedJpegGivesNearlyTheTensorOfTheWholeOne) {
  const Picture picture = picture_of({403, 277}, 24);
  uint8_t orientation = 0;
  for (JpegOptions options :
       {JpegOptions{}, {2, 1}, {1, 2}, {1, 1, 100}, {0, 2}, {2, 2, 75, 3, true}, {4, 1}, {.is_progressive = true}}) {
    for (const int64_t side : {30, 60, 130, 250}) {
      options.orientation = 1 + orientation++ % 7;
      const File file = jpeg_of(picture, options);
      const TensorRecipe recipe{{side, side}, {side + 2, side + 2}, true, Interpolation::antialiased_bilinear};
      const Difference found = difference(as_pillow(decode_picture(file), recipe),
                                          [&](float* target) { decode_to_tensor(file, recipe, target); });
      EXPECT_LT(found.mean, 2) << options.columns << options.rows << " " << side;
    }
  }
}

// Its frame is YUV, where libjpeg's is RGB.
TEST(Frames, TheScanKernelReadsEveryBlockAsLibjpegDoes) {
  const Picture noise = picture_of({211, 150}, 1);
  for (const JpegOptions& options : {JpegOptions{1, 1, 100}, {1, 1, 100, 5, true}, {1, 1, 50, 1}, {1, 1, 5, 0, true}}) {
    const File file = jpeg_of(noise, options);
    const auto reduced_on = [&](Isa isa) {
      const OnIsa on(isa);
      return decode_reduced_jpeg(file, {1, 1}).pixels;
    };
    const FrameBuffer theirs = reduced_on(Isa::scalar);
    const TensorRecipe recipe{theirs.frame().size};
    Tensor expected({DataType::float32, {3, recipe.size.height, recipe.size.width}});
    to_tensor(theirs.frame(), recipe, expected.values<float>().data());
    for (const Isa isa : supported_isas()) {
      const FrameBuffer ours = reduced_on(isa);
      EXPECT_EQ(ours.frame().format, PixelFormat::i444);
      // A mean that ends in a half may round either way, in luma and in chroma that counts 1.8 times.
      EXPECT_LE(difference(expected, [&](float* target) { to_tensor(ours.frame(), recipe, target); }).largest, 3.3);
    }
  }
}

TEST(Frames, TheScanKernelRefusesTheFilesThatLibjpegRefuses) {
  const File file = jpeg_of(picture_of({90, 70}, 2), {.restart_interval = 7});
  std::minstd_rand random(1);
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    const size_t size = round % 10 == 0 ? 1 + random() % file.size() : file.size();
    const GuardedMemory changed(size, Flush::end);
    std::copy_n(file.data(), size, changed.data());
    changed.data()[random() % size] = static_cast<std::byte>(random());
    const auto decodes_on = [&](Isa isa) {
      const OnIsa on(isa);
      try {
        decode_reduced_jpeg({changed.data(), size}, {16, 16});
        return true;
      } catch (const Error&) {
        return false;
      }
    };
    const bool decodes = decodes_on(Isa::scalar);
    refused += decodes ? 0 : 1;
    ASSERT_EQ(decodes_on(default_isa()), decodes) << round;
  }
  EXPECT_GT(refused, 100);
}

TEST(Frames, APngKeepsEveryPixel) {
  const Picture picture = picture_of({37, 21}, 1);
  const GuardedFrame source(PixelFormat::abgr, picture.size(), Flush::end);
  const GuardedFrame result(PixelFormat::abgr, picture.size(), Flush::end);
  convert(frame_of(picture), source.frame);
  source.memory.data()[0] = std::byte{7};
  decode_into(encode_png(source.frame), result.frame);
  EXPECT_TRUE(result.content() == source.content());
}

}  // namespace
}  // namespace jumar::media
