// The discrete Fourier transform of any length in O(n log n), in double precision.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace jumar {

// std::complex would check every product for infinities, and is slow to compile.
struct Complex {
  double real = 0;
  double imaginary = 0;

  Complex conjugate() const { return {real, -imaginary}; }
};

class Fft {
 public:
  explicit Fft(int64_t length);  // at least 1

  // Replaces `length` values with their forward transform, unscaled.
  void transform(std::vector<Complex>& values);

 private:
  void prepare_convolution();
  void convolve(std::vector<Complex>& values);

  int64_t length_;
  std::vector<int64_t> radices_;
  std::vector<Complex> roots_;  // of unity, clockwise
  std::vector<Complex> buffer_;

  // A length with a large prime factor becomes a convolution with a chirp (Bluestein's algorithm).
  std::unique_ptr<Fft> padded_;
  std::vector<Complex> chirp_;
  std::vector<Complex> filter_;  // the spectrum of the chirp's conjugate
};

}  // namespace jumar
