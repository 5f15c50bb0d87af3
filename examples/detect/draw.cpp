#include "draw.h"

#include <algorithm>
#include <cctype>
#include <iterator>
#include <string_view>

namespace {

struct Colour {
  uint8_t y, u, v;
};
constexpr Colour kBlack{16, 128, 128};
constexpr Colour kColours[] = {{170, 60, 60},   {210, 30, 146}, {180, 160, 40},
                               {160, 170, 190}, {170, 50, 185}, {170, 180, 100}};

// Three by five dots for each character: an octal digit is a row.
constexpr std::string_view kCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%";
constexpr uint16_t kGlyphs[] = {025755, 065656, 034443, 065556, 074647, 074644, 034553, 055755, 072227, 011152,
                                055655, 044447, 057755, 065555, 025552, 065644, 025563, 065655, 034216, 072222,
                                055557, 055552, 055775, 055255, 055222, 071247, 075557, 026227, 061247, 061216,
                                055711, 074616, 034757, 071222, 075757, 075716, 051245};

void fill(const Canvas& canvas, int left, int top, int width, int height, Colour colour) {
  for (int y = std::max(top, 0); y < std::min(top + height, canvas.height); ++y) {
    for (int x = std::max(left, 0); x < std::min(left + width, canvas.width); ++x) {
      canvas.luma[y * canvas.row_bytes + x] = colour.y;
      uint8_t* pair = canvas.chroma + y / 2 * canvas.row_bytes + x / 2 * 2;
      pair[0] = colour.u;
      pair[1] = colour.v;
    }
  }
}

void draw_text(const Canvas& canvas, int left, int top, int dot, const std::string& text) {
  for (const unsigned char character : text) {
    const size_t index = kCharacters.find(static_cast<char>(std::toupper(character)));
    for (int bit = 0; bit < 15 && index != std::string_view::npos; ++bit) {
      if ((kGlyphs[index] >> (14 - bit) & 1) != 0)
        fill(canvas, left + bit % 3 * dot, top + bit / 3 * dot, dot, dot, kBlack);
    }
    left += 4 * dot;
  }
}

}  // namespace

void draw_box(const Canvas& canvas, const Box& box, const std::string& caption) {
  // Everything lies on even pixels, because two by two share their colour.
  const int dot = 2 * (1 + std::max(canvas.width, canvas.height) / 1200);
  const auto even = [](float position) { return static_cast<int>(position) / 2 * 2; };
  const int left = even(box.left), top = even(box.top), right = even(box.right), bottom = even(box.bottom);
  const Colour colour = kColours[box.label % std::size(kColours)];
  fill(canvas, left, top, right - left, dot, colour);
  fill(canvas, left, bottom - dot, right - left, dot, colour);
  fill(canvas, left, top, dot, bottom - top, colour);
  fill(canvas, right - dot, top, dot, bottom - top, colour);

  const int caption_top = std::max(top - 7 * dot, 0);
  fill(canvas, left, caption_top, (4 * static_cast<int>(caption.size()) + 1) * dot, 7 * dot, colour);
  draw_text(canvas, left + dot, caption_top + dot, dot, caption);
}
