#include "ops/signal/fft.h"

#include <bit>
#include <cmath>
#include <numbers>

namespace jumar {
namespace {

// A pass costs about its radix for each element. Beyond this one, three transforms of a padded length are cheaper.
constexpr int64_t kLargestRadix = 31;

Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imaginary + b.imaginary}; }
Complex operator-(Complex a, Complex b) { return {a.real - b.real, a.imaginary - b.imaginary}; }
Complex operator*(Complex a, double b) { return {a.real * b, a.imaginary * b}; }
Complex operator*(Complex a, Complex b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}
Complex times_minus_i(Complex a) { return {a.imaginary, -a.real}; }

Complex root_of_unity(int64_t step, int64_t steps) {
  const double angle = -2 * std::numbers::pi * static_cast<double>(step) / static_cast<double>(steps);
  return {std::cos(angle), std::sin(angle)};
}

// One pass of Stockham's algorithm, which needs no reordering at the end. It splits `count` interleaved transforms into
// `count * radix` shorter ones. The functions below do the butterflies that share their twiddle factors.
struct Butterflies {
  const Complex* from;
  Complex* to;
  int64_t count;
  int64_t part;  // the length over the radix: the distance between a butterfly's inputs
  const Complex* roots;
  int64_t turn;  // output k is multiplied by roots[k * turn]
};

void radix_2(const Butterflies b) {
  const Complex twiddle = b.roots[b.turn];
  for (int64_t i = 0; i < b.count; ++i) {
    const Complex x0 = b.from[i];
    const Complex x1 = b.from[i + b.part];
    b.to[i] = x0 + x1;
    b.to[i + b.count] = (x0 - x1) * twiddle;
  }
}

void radix_4(const Butterflies b) {
  for (int64_t i = 0; i < b.count; ++i) {
    const Complex even_sum = b.from[i] + b.from[i + 2 * b.part];
    const Complex even_difference = b.from[i] - b.from[i + 2 * b.part];
    const Complex odd_sum = b.from[i + b.part] + b.from[i + 3 * b.part];
    const Complex odd_difference = times_minus_i(b.from[i + b.part] - b.from[i + 3 * b.part]);
    b.to[i] = even_sum + odd_sum;
    b.to[i + b.count] = (even_difference + odd_difference) * b.roots[b.turn];
    b.to[i + 2 * b.count] = (even_sum - odd_sum) * b.roots[2 * b.turn];
    b.to[i + 3 * b.count] = (even_difference - odd_difference) * b.roots[3 * b.turn];
  }
}

// Outputs k and radix - k have conjugate coefficients, and so share their sums.
void odd_radix(const Butterflies b, int64_t radix) {
  for (int64_t i = 0; i < b.count; ++i) {
    Complex total = b.from[i];
    for (int64_t k = 1; 2 * k < radix; ++k) {
      total = total + b.from[i + k * b.part] + b.from[i + (radix - k) * b.part];
      Complex cosines = b.from[i];
      Complex sines;
      for (int64_t j = 1, power = k; 2 * j < radix; ++j, power += power + k < radix ? k : k - radix) {
        const Complex near = b.from[i + j * b.part];
        const Complex far = b.from[i + (radix - j) * b.part];
        cosines = cosines + (near + far) * b.roots[power * b.part].real;
        sines = sines + (near - far) * b.roots[power * b.part].imaginary;
      }
      b.to[i + k * b.count] = (cosines - times_minus_i(sines)) * b.roots[k * b.turn];
      b.to[i + (radix - k) * b.count] = (cosines + times_minus_i(sines)) * b.roots[(radix - k) * b.turn];
    }
    b.to[i] = total;
  }
}

}  // namespace

Fft::Fft(int64_t length) : length_(length) {
  int64_t rest = length;
  for (; rest % 4 == 0; rest /= 4) radices_.push_back(4);
  for (int64_t radix = 2; radix <= kLargestRadix; ++radix) {
    for (; rest % radix == 0; rest /= radix) radices_.push_back(radix);
  }
  if (rest > 1) {
    prepare_convolution();
    return;
  }
  buffer_.resize(length);
  roots_.resize(length);
  for (int64_t i = 0; i < length; ++i) roots_[i] = root_of_unity(i, length);
}

void Fft::transform(std::vector<Complex>& values) {
  if (padded_ != nullptr) return convolve(values);
  int64_t count = 1;
  for (const int64_t radix : radices_) {
    const int64_t part = length_ / radix;
    for (int64_t first = 0; first < part; first += count) {
      const Butterflies butterflies{&values[first], &buffer_[first * radix], count, part, roots_.data(), first};
      if (radix == 4) {
        radix_4(butterflies);
      } else if (radix == 2) {
        radix_2(butterflies);
      } else {
        odd_radix(butterflies, radix);
      }
    }
    values.swap(buffer_);
    count *= radix;
  }
}

void Fft::prepare_convolution() {
  const auto size = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length_ - 1)));
  padded_ = std::make_unique<Fft>(size);
  chirp_.resize(length_);
  filter_.resize(size);
  for (int64_t i = 0, square = 0; i < length_; square = (square + 2 * i + 1) % (2 * length_), ++i) {
    chirp_[i] = root_of_unity(square, 2 * length_);
    filter_[i] = filter_[(size - i) % size] = chirp_[i].conjugate() * (1 / static_cast<double>(size));
  }
  padded_->transform(filter_);
}

// The inverse transform is the forward one between two conjugations.
void Fft::convolve(std::vector<Complex>& values) {
  buffer_.assign(filter_.size(), {});
  for (int64_t i = 0; i < length_; ++i) buffer_[i] = values[i] * chirp_[i];
  padded_->transform(buffer_);
  for (size_t i = 0; i < filter_.size(); ++i) buffer_[i] = (buffer_[i] * filter_[i]).conjugate();
  padded_->transform(buffer_);
  for (int64_t i = 0; i < length_; ++i) values[i] = buffer_[i].conjugate() * chirp_[i];
}

}  // namespace jumar
