# add_subdirectory(edgebert/runtime/native), then target_link_libraries(app PRIVATE edgebert).
cmake_minimum_required(VERSION 3.16)
project(edgebert C)

if(NOT CMAKE_C_COMPILER_ID MATCHES "GNU|Clang" OR MSVC)
  message(FATAL_ERROR "edgebert needs gcc or clang, and not clang-cl. "
                      "With MSVC, link the DLL that `make packages` builds.")
endif()

file(GLOB EDGEBERT_SETS engine/sets/*.c)
add_library(edgebert edgebert.c engine/all.c system/posix.c system/windows.c ${EDGEBERT_SETS})
target_include_directories(edgebert PUBLIC include)
# These follow the app's own flags, and so overrule them. Unoptimised, the kernels are many times
# slower; with fast or fused maths, they give other answers.
target_compile_options(edgebert PRIVATE
  -std=gnu11 -O2 -fno-fast-math -ffp-contract=off -fno-math-errno -fno-strict-aliasing)
set_target_properties(edgebert PROPERTIES
  C_VISIBILITY_PRESET hidden
  DEFINE_SYMBOL EDGEBERT_SHARED
  POSITION_INDEPENDENT_CODE ON
  PUBLIC_HEADER include/edgebert.h
  UNITY_BUILD OFF)

find_package(Threads REQUIRED)
target_link_libraries(edgebert PRIVATE Threads::Threads)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  add_executable(edgebert-c ../../examples/c/main.c)
  target_link_libraries(edgebert-c PRIVATE edgebert)
  include(GNUInstallDirs)
  install(TARGETS edgebert)
endif()
