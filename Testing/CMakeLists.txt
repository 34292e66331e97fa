# The self-tests and the headless script, as built. The other tests here are pytest's: run `make test`.
set(modules ${CMAKE_BINARY_DIR}/${Slicer_QTSCRIPTEDMODULES_LIB_DIR})

slicer_add_python_unittest(SCRIPT ${modules}/SWEAssist.py)
slicer_add_python_unittest(SCRIPT ${modules}/QUSLiver.py)
slicer_add_python_test(
  SCRIPT ${modules}/Scripts/liverus_in_slicer.py
  SLICER_ARGS --no-main-window
  SCRIPT_ARGS -- demo --out ${CMAKE_CURRENT_BINARY_DIR}/demo-output
  )
# Slicer also exits with 0 if it finds no script.
set_tests_properties(py_liverus_in_slicer PROPERTIES PASS_REGULAR_EXPRESSION "Reports:")
