#include <gtest/gtest.h>

#include "base/progress.hpp"
#include "job/ranks/session.hpp"

int main(int argc, char** argv) {
  const mechgraph::Session session;
  mechgraph::set_silent(true);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
