#include "engine/model/jacobian.hpp"

#include <ATen/ops/empty.h>

#include "engine/compute/share_out.hpp"

namespace mechgraph {

TextJacobians jacobians_of_text(Transformer& model, std::span<const TokenId> text, const std::vector<Hook>& hooks,
                                Range rows, Index targets) {
  const Hook last{model.architecture().layers() - 1, Hook::Point::resid_post};
  const Index first_layer = std::ranges::min(hooks).layer;
  Ragged<TokenId> sequences;
  sequences.push_back(text.first(text.size() - 1));

  // No gradient of a skipped position reaches a later one, so the second tape has no rows for those.
  Tensor stream;
  const std::vector<Tap> ends{{{first_layer, Hook::Point::resid_pre}, [&](const Tensor& all) { stream = all.clone(); }},
                              {last, [](const Tensor& /*stream*/) {}}};
  Tape whole;
  model.forward(sequences, ends, &whole);
  TextJacobians found{.centres = std::vector<Tensor>(hooks.size() + 1)};
  std::vector<Tap> averaging;
  averaging.reserve(found.centres.size());
  for (Tensor& centre : found.centres) {
    averaging.push_back({averaging.size() < hooks.size() ? hooks[averaging.size()] : last,
                         [&centre](const Tensor& activations) { centre = activations.mean(0).cpu(); }});
  }
  Tape tape;
  model.forward(sequences, averaging, &tape,
                {first_layer, stream.slice(0, lens_skipped_positions), {lens_skipped_positions}, &whole});

  for (const Hook hook : hooks)
    found.matrices.push_back(at::empty({rows.size(), hook.width(model.architecture())}, at::kFloat));
  const auto pass_back = [&](Index batch) {
    const Index first = batch * targets;
    const Index count = std::min(targets, rows.size() - first);
    std::vector<Tap> taps{
        {last, [&](const Tensor& gradient) { gradient.diagonal(rows.begin + first, 0, 2).fill_(1); }}};
    for (std::size_t i = 0; i < hooks.size(); ++i)
      taps.push_back({hooks[i], [&, i](const Tensor& gradient) {
                        found.matrices[i].narrow(0, first, count).copy_(gradient.mean(1));
                      }});
    model.backward(tape, count, taps);
  };
  const Index batches = ceil_div(rows.size(), targets);
  // A DeltaNet's backward pass is autograd's, which writes to the tape.
  const auto is_attention = [](const BlockSpec& block) { return block.attention() != nullptr; };
  if (stream.is_cpu() && std::ranges::all_of(model.architecture().blocks, is_attention)) {
    // A thread with passes of its own keeps their gradients in its cache, and never waits for another.
    share_out(batches, pass_back);
  } else {
    for (Index batch = 0; batch < batches; ++batch) pass_back(batch);
  }
  return found;
}

}  // namespace mechgraph
