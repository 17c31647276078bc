#include "engine/edges/work_plan.hpp"

#include <algorithm>

namespace mechgraph {
namespace {

WorkPlan::Rows no_rows(const EdgeGraph& graph) {
  return {std::vector<Index>(graph.sources() + 1), std::vector<Index>(graph.destinations())};
}

}  // namespace

void WorkPlan::start_batch(Index rows, Index final_rows) {
  rows_ = rows;
  final_rows_ = final_rows;
  forget();
}

void WorkPlan::find_rows(const Gates& gates, const Circuit* wanted) {
  forward_ = backward_ = no_rows(*graph_);
  forward_.nodes.back() = backward_.nodes.back() = final_rows_;
  for (Index destination = graph_->logits(); destination >= 0; --destination) {
    const auto rows_in = [&](const Rows& pass) {
      const Index rows = pass.nodes[graph_->node_of(destination)];
      return rows > 0 && graph_->is_key_or_value(destination) ? rows_ : rows;
    };
    const Index values = forward_.destinations[destination] = rows_in(forward_);
    const Index gradients = rows_in(backward_);
    const Range edges = graph_->edges_into(destination);
    for (Index source = 0; values > 0 && source < edges.size(); ++source) {
      const bool is_on = gates[edges.begin + source] != 0;
      if (!is_on && (wanted == nullptr || !wanted->has(edges.begin + source))) continue;
      backward_.destinations[destination] = gradients;
      forward_.nodes[source] = std::max(forward_.nodes[source], is_on ? values : gradients);
      if (is_on) backward_.nodes[source] = std::max(backward_.nodes[source], gradients);
    }
  }
}

void WorkPlan::plan(const Gates& gates, const Circuit* wanted) {
  if (gates_.empty()) {
    gates_ = gates;
    held_.assign(graph_->destinations(), 0);
  }
  find_rows(gates, wanted);
  destination_due_.assign(graph_->destinations(), false);
  node_due_.assign(graph_->sources() + 1, false);
  for (Index destination = 0; destination < graph_->destinations(); ++destination) {
    const Range edges = graph_->edges_into(destination);
    Index& held = held_[destination];
    for (Index edge = edges.begin; edge < edges.end && held > 0; ++edge) {
      if (gates[edge] != gates_[edge] || (gates[edge] != 0 && node_due_[edge - edges.begin])) held = 0;
    }
    // Also where more rows are held, since a product's rounding may depend on its number of rows.
    const Index rows = forward_.destinations[destination];
    if (rows == 0 || rows == held) continue;
    held = rows;
    destination_due_[destination] = node_due_[graph_->node_of(destination)] = true;
  }
  gates_ = gates;
}

}  // namespace mechgraph
