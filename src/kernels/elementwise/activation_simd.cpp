#include "kernels/elementwise/activation.h"
#include "kernels/simd.h"
