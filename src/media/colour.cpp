#include "media/colour.h"

namespace jumar::media {
namespace {

constexpr ColourMap kIdentity{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

struct Encoding {
  double red, green, blue;  // their shares of luma
  double black, luma_scale, chroma_scale;
};

Encoding encoding_of(ColourSpace colours) {
  constexpr double kRedAndBlue[][2] = {{0.299, 0.114}, {0.2126, 0.0722}, {0.2627, 0.0593}};
  const auto [red, blue] = kRedAndBlue[static_cast<int>(colours) / 2];
  if (static_cast<int>(colours) % 2 == 0) return {red, 1 - red - blue, blue, 0, 1, 1};
  return {red, 1 - red - blue, blue, 16, 219.0 / 255, 224.0 / 255};
}

}  // namespace

ColourMap from_rgb(const Frame& frame) {
  if (info(frame.format).is_rgb) return kIdentity;
  const auto [red, green, blue, black, luma, chroma] = encoding_of(frame.colours);
  const double u = chroma / (2 - 2 * blue);
  const double v = chroma / (2 - 2 * red);
  return {{{red * luma, green * luma, blue * luma, black},
           {-red * u, -green * u, (1 - blue) * u, 128},
           {(1 - red) * v, -green * v, -blue * v, 128}}};
}

ColourMap to_rgb(const Frame& frame) {
  if (info(frame.format).is_rgb) return kIdentity;
  const auto [red, green, blue, black, luma, chroma] = encoding_of(frame.colours);
  const double u = (2 - 2 * blue) / chroma;
  const double v = (2 - 2 * red) / chroma;
  return chain({{{1, 0, 0, -black}, {0, 1, 0, -128}, {0, 0, 1, -128}}},
               {{{1 / luma, 0, v, 0}, {1 / luma, -u * blue / green, -v * red / green, 0}, {1 / luma, u, 0, 0}}});
}

ColourMap chain(const ColourMap& first, const ColourMap& second) {
  ColourMap result{};
  for (int row = 0; row < 3; ++row) {
    result[row][3] = second[row][3];
    for (int column = 0; column < 4; ++column) {
      for (int inner = 0; inner < 3; ++inner) result[row][column] += second[row][inner] * first[inner][column];
    }
  }
  return result;
}

}  // namespace jumar::media
