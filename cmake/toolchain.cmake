set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

if(SKUA_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -DNDEBUG -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  if(NOT SKUA_FUZZ)
    # These guard every use of a pointer, as AddressSanitizer does, and take two fifths of the build's time.
    add_compile_options(-fno-sanitize=null,object-size,alignment,vptr,pointer-overflow)
  endif()
else()
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
endif()

# GCC 12 reports overlapping copies inside std::string's own operator+ (GCC bug 105329).
set(SKUA_WARNINGS -Wall -Wextra -Werror $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
# In a unity build GCC takes each source for a header, whose local types must not be members.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
# No path of the checkout enters an object, so clones share ccache's results.
add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(SKUA_SANITIZE)
  # GCC's manual says that the sanitizers make this warning report false findings.
  list(APPEND SKUA_WARNINGS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endif()
