if(TARGET jumar_cuda)
  jumar_test(jumar_cuda jumar_core)
  target_sources(cuda_test PRIVATE gpus.cpp ../cpu/kernel_check.cpp ../support/amx_emulator.cpp)
endif()
