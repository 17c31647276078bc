#pragma once

#include "circuits/studies/study.hpp"

namespace mechgraph {

/// `circuit study features`: whether circuits with different edges carry the same features.
CircuitStudy features_study();

}  // namespace mechgraph
