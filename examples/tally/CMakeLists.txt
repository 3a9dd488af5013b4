cmake_minimum_required(VERSION 3.20)
project(tally C)
enable_testing()

add_executable(test_tally test_tally.c tally.c)
foreach(name empty singles batches)
  add_test(NAME ${name} COMMAND test_tally ${name})
endforeach()
