# Puts files into the library that exports api/embedded.hpp, which finds each by its name without the folder.
function(skua_embed target)
  set(data "")
  set(lookup "")
  foreach(file IN LISTS ARGN)
    cmake_path(GET file FILENAME name)
    string(MAKE_C_IDENTIFIER "skua_embedded_${name}" id)
    string(APPEND data
      "asm(R\"(.pushsection .rodata; ${id}: .incbin \"${file}\"; ${id}_end: .popsection)\");\n"
      "extern \"C\" const char ${id}[], ${id}_end[];\n")
    string(APPEND lookup "  if (name == \"${name}\") return {${id}, ${id}_end};\n")
  endforeach()

  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT [[
#include "api/embedded.hpp"

${data}
std::string_view skua::api::embedded_file(std::string_view name) {
${lookup}  return {};
}
]])
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${ARGN}" SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
