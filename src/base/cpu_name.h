// What the CPU is called, for reports and for the tuning bank.
#pragma once

#include <string>

namespace jumar {

// With the numbers that tell generations apart, which a virtual machine's name often does not:
// "AMD EPYC (family 25, model 17)", or "Kunpeng 920 (implementer 0x48, part 0xd01)".
std::string cpu_name();

}  // namespace jumar
