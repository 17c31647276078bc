#include <gtest/gtest.h>
#include <omp.h>

#include "support/devices.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  // As the program does, so that MECHGRAPH_MAX_ISA reaches the libraries.
  mechgraph::set_threads(omp_get_max_threads());
  // Autograd counts the devices only once, at its first use.
  mechgraph::accelerator();
  return RUN_ALL_TESTS();
}
