#include "plan/program.h"
