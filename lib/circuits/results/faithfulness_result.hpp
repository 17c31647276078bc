#pragma once

#include "circuits/results/setting.hpp"
#include "job/document/document.hpp"

// The result of `circuit faithfulness`. docs/circuits.md defines its figures.

namespace mechgraph {

/// How much of the full model's logit difference a share of the top edges recovers.
struct EdgeShare {
  double share = 0;
  Index edges = 0;
  double faithfulness = 0, accuracy = 0;
};
MECHGRAPH_JSON(EdgeShare, share, edges, faithfulness, accuracy)

struct EdgeFaithfulnessCurve {
  std::vector<EdgeShare> points;
  /// The area under the curve, and the area between the curve and 1.
  double area = 0, distance = 0;
  double full_logit_diff = 0, empty_logit_diff = 0;
};
MECHGRAPH_JSON(EdgeFaithfulnessCurve, points, area, distance, full_logit_diff, empty_logit_diff)

struct EdgeFaithfulness : GivenSetting {
  bool negated = false;
  EdgeFaithfulnessCurve by_score, by_magnitude;
  std::optional<EdgeFaithfulnessCurve> random;
  double cpr = 0, cmd = 0;
};
MECHGRAPH_JSON_DERIVED(EdgeFaithfulness, GivenSetting, negated, by_score, by_magnitude, random, cpr, cmd)

Document edge_faithfulness_document(const EdgeFaithfulness& result);

}  // namespace mechgraph
