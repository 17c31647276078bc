#include "circuits/masked/work_plan.hpp"

namespace mechgraph {

void WorkPlan::plan(const Gates& gates, bool complete) {
  if (gates_.empty()) {
    gates_ = gates;
    stale_.assign(graph_->destinations(), true);
  }
  reaches_ = mechgraph::reaches_logits(*graph_, gates);
  destination_due_.assign(graph_->destinations(), false);
  node_due_.assign(graph_->sources() + 1, false);
  for (Index destination = 0; destination < graph_->destinations(); ++destination) {
    const Range edges = graph_->edges_into(destination);
    bool stale = stale_[destination];
    for (Index edge = edges.begin; edge < edges.end && !stale; ++edge) {
      stale = gates[edge] != gates_[edge] || (gates[edge] != 0 && node_due_[edge - edges.begin]);
    }
    const Index node = graph_->node_of(destination);
    const bool due = stale && (complete || reaches_[node]);
    destination_due_[destination] = due;
    stale_[destination] = stale && !due;
    if (due) node_due_[node] = true;
  }
  gates_ = gates;
}

}  // namespace mechgraph
