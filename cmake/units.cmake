# Most of a source file's compile time goes to headers and templates that its neighbours use too.
# So the files of one folder are compiled as one unit, and a name that is private to a file must be
# unique in its folder. Each file still includes all that it uses.
#
# CMake's own UNITY_BUILD writes absolute paths, with which two checkouts share nothing in ccache.

# Writes a unit that includes these files, and sets `result` to its path. They are named relative to
# the current source folder, which the target must have on its include path.
function(write_unit result name)
  set(text "")
  foreach(file ${ARGN})
    string(APPEND text "#include \"${file}\"\n")
  endforeach()
  set(unit ${CMAKE_CURRENT_BINARY_DIR}/${name}_unit.cc)
  file(CONFIGURE OUTPUT ${unit} CONTENT "${text}")
  set(${result} ${unit} PARENT_SCOPE)
endfunction()
