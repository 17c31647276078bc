#pragma once

#include "circuits/results/circuit_set.hpp"
#include "report/site/report.hpp"

namespace mechgraph {

/// A page on some circuits of one model: their scores, a drawing to explore, their overlap and their training. Each is
/// also written as SVG and DOT. Returns the page's route.
std::string add_set_page(Report& report, const std::string& name, const CircuitSet& set);

}  // namespace mechgraph
