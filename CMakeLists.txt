cmake_minimum_required(VERSION 3.25)
project(skua VERSION 0.1.0 LANGUAGES CXX)

option(SKUA_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SKUA_TESTS "Build the tests" ON)

include(cmake/toolchain.cmake)
include(cmake/libraries.cmake)
include(cmake/module.cmake)

foreach(module core config protocol adapters loader actors api cli bench packaging)
  add_subdirectory(${module})
endforeach()

if(SKUA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
