#pragma once

#include "engine/edge_search/method.hpp"

// Call a circuit's KL, as a share of the empty circuit's, the "KL left". The search aims at the size where the circuit
// has `anneal.balance` edges for each 1% of KL left. Over the sizes of interest, twice the edges leave about half the
// KL, and then that size minimises KL left + edges / (100 x `anneal.balance`). If that size would leave more than 15%
// in training, the search aims at 15% instead.
// 1. The start. EAP-IG ranks all edges by their effect on the KL, on 32 prompts and at 4 points. The search starts from
//    as many top edges as would be in balance if edges cost a quarter, and may draw on twice as many.
// 2. The gates. Each edge has a logit, and in each step is on with the probability p = sigmoid(logit / temperature). An
//    edge is worth the loss without it less the loss with it. The search estimates that from the loss's slope g at the
//    drawn gate x, as g x |x - p| / (2 p (1 - p)), which is DARN's estimator (Gregor et al. 2014). Its mean is the mean
//    of the slopes at 0 and 1, and so is exact for a quadratic loss. A straight-through gradient takes mostly the slope
//    at the likelier end, and at the full model the KL's slope is 0 however much an edge is needed.
// 3. The price of an edge is the running mean of the loss over the number of edges. The loss counts as at least that at
//    which 16 edges are in balance, so that an idle edge always costs something. Adam moves the logits by worth less
//    price, times p (1 - p).
// 4. The size falls over 60% of the steps, fast at first, to the balance or to `anneal.edges`. After each step, all
//    logits are shifted alike toward that size. A price alone gets there far more slowly.
// 5. Cooling. In the remaining steps the temperature falls from 1 to 0.3, and the learning rate to 0.
// 6. Closing. Every 20 steps, an edge with a logit under -4 is closed for good, unless it ranks within twice the size.
//    Nodes that only closed edges read are no longer computed.
// 7. The circuit is the top edges by logit. Without `anneal.edges`, the lowest tenth is then dropped for as long as
//    that lowers the sum above on validation. Such a search keeps at least 16 edges on, so in a circuit of up to 32
//    each single edge is then tried in the same way.
//
// An edge's score is its logit plus 8 if it is in the circuit. Otherwise it is between -1 and 0, and the higher the
// later the edge was last on.
//
// Beside avoided circuits, the size is twice the first of those, and the search may draw on eight times its starting
// edges. Each avoided circuit's edges have a further price and a shift of their own, which bring them down to the
// budget within 20% of the steps. No edge is closed before that.

namespace mechgraph {

struct AnnealSettings {
  Index steps = 1700;
  Index batch = 8;
  double learning_rate = 0.2;
  /// The edges that are worth 1% of the empty circuit's KL.
  double balance = 100;
  /// A size in place of the one that `balance` gives. Beside avoided circuits, unset means twice the first of those.
  std::optional<Index> edges;
  std::optional<double> max_shared;
  /// On GPT-2 small, the full model's results on this many fit into `FullPasses`.
  Index tokens = 40'000;
  Loss loss = Loss::kl;

  Options options();
};

/// How many training prompts suit the search, where a task can generate any number. Each costs two passes of the full
/// model, but with fewer the circuit fits them and not the task.
Index annealed_prompts(const AnnealSettings& settings);

/// The search for a faithful circuit. It starts from EAP-IG's top edges, trains a random gate on each, and lowers the
/// number that are on, and then the noise. The top of this file has the steps and their reasons.
std::unique_ptr<Method> make_anneal(const Problem& problem, const AnnealSettings& settings);

}  // namespace mechgraph
