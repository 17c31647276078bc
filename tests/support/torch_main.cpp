#include <gtest/gtest.h>
#include <omp.h>

#include "compute/device.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  // As the program does, so that MECHGRAPH_MAX_ISA reaches the libraries.
  mechgraph::set_threads(omp_get_max_threads());
  return RUN_ALL_TESTS();
}
