# Declares the current folder as the library skua_<folder>, made of every source file below it.
# Its headers are reachable only through a link in the build tree that the target exports, so
# including a module that is not listed under USES fails to compile.
function(skua_module)
  cmake_parse_arguments(ARG "" "" "USES;PRIVATE;EXCLUDE" ${ARGN})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(REMOVE_ITEM sources "" ${ARG_EXCLUDE})

  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_root}/${name} SYMBOLIC)

  add_library(skua_${name} STATIC ${sources} CMakeLists.txt)
  set_target_properties(skua_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(skua_${name} PUBLIC ${include_root})
  target_compile_options(skua_${name} PRIVATE ${SKUA_WARNINGS})
  target_link_libraries(skua_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE})
endfunction()
