cmake_minimum_required(VERSION 3.22)
project(clrprobe VERSION 0.1.0 LANGUAGES CXX)

option(CLRPROBE_TESTS "Build the unit tests and fixtures" ON)
option(CLRPROBE_WERROR "Treat warnings as errors" OFF)
option(CLRPROBE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# With CMAKE_UNITY_BUILD, each folder is one translation unit.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -fstack-protector-strong)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # It warns of an overlap in "text" + std::string, where there is none.
  add_compile_options(-Wno-restrict)
endif()
add_compile_definitions(_GLIBCXX_ASSERTIONS)
if(CLRPROBE_WERROR)
  add_compile_options(-Werror)
endif()
if(CLRPROBE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(OTHER_PROCESSOR x86_64)
  find_library(CAPSTONE_LIBRARY capstone REQUIRED)
else()
  set(OTHER_PROCESSOR arm64)
  find_library(ZYDIS_LIBRARY Zydis REQUIRED)
endif()
pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET libbpf>=1.0)
pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(LIBCURL REQUIRED IMPORTED_TARGET libcurl)
pkg_check_modules(LIBMICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)

set(GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${GENERATED_DIR})

# One library per folder of src/, made of every source file in it.
function(add_stage name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX /src/arch/${OTHER_PROCESSOR}/)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${name} SYSTEM PRIVATE ${GENERATED_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

add_stage(base fmt::fmt Threads::Threads)
target_link_libraries(base PRIVATE PkgConfig::RE2)

add_stage(arch base ${ZYDIS_LIBRARY} ${CAPSTONE_LIBRARY})

add_stage(process base)

add_stage(binary arch PkgConfig::LIBELF)

add_stage(metadata base ZLIB::ZLIB)

add_stage(runtime process binary metadata)

add_stage(symbols runtime nlohmann_json::nlohmann_json)
target_include_directories(symbols PUBLIC ${PROJECT_SOURCE_DIR})

add_stage(profile base)

add_stage(heap symbols profile)

find_program(BPF_CLANG clang REQUIRED)
find_program(BPFTOOL bpftool HINTS /usr/sbin REQUIRED)
file(GLOB bpf_sources CONFIGURE_DEPENDS bpf/* src/arch/*/stack_layout.h src/arch/*/bpf_registers.h)
add_custom_command(
  OUTPUT ${GENERATED_DIR}/clrprobe.skel.h
  COMMAND make -s -f ${PROJECT_SOURCE_DIR}/Makefile.bpf OUT=${GENERATED_DIR} CLANG=${BPF_CLANG} BPFTOOL=${BPFTOOL}
          MACHINE=${CMAKE_SYSTEM_PROCESSOR} SYSROOT=${CMAKE_SYSROOT}
  DEPENDS ${bpf_sources} Makefile.bpf)
add_custom_target(bpf_skeleton DEPENDS ${GENERATED_DIR}/clrprobe.skel.h)

add_stage(sampling profile)
target_include_directories(sampling PUBLIC ${PROJECT_SOURCE_DIR})

add_stage(kernel runtime PkgConfig::LIBBPF)
target_include_directories(kernel PUBLIC ${PROJECT_SOURCE_DIR})
add_dependencies(kernel bpf_skeleton)

add_stage(stacks kernel symbols profile)

add_stage(record stacks sampling heap)
add_dependencies(record bpf_skeleton)

add_stage(report profile ZLIB::ZLIB)
include(src/report/page/embed.cmake)

add_stage(agent record report)
target_link_libraries(agent PRIVATE PkgConfig::LIBCURL PkgConfig::LIBMICROHTTPD)

add_stage(cli agent)
target_compile_definitions(cli PRIVATE CLRPROBE_VERSION="${PROJECT_VERSION}")

# main() is in the cli library, so that each folder is compiled and linted the same way.
add_executable(clrprobe $<TARGET_OBJECTS:cli>)
target_link_libraries(clrprobe PRIVATE cli)

add_subdirectory(packaging)

if(CLRPROBE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
