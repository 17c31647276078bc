#include "engine/model/jacobian.hpp"

#include <ATen/ops/empty.h>

namespace mechgraph {

std::vector<Tensor> jacobians_of_text(Transformer& model, std::span<const TokenId> text, const std::vector<Hook>& hooks,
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
  Tape tape;
  model.forward(sequences, std::span(ends).last(1), &tape,
                {first_layer, stream.slice(0, lens_skipped_positions), {lens_skipped_positions}, &whole});

  std::vector<Tensor> found;
  Range batch;
  std::vector<Tap> taps{{last, [&](const Tensor& gradient) { gradient.diagonal(batch.begin, 0, 2).fill_(1); }}};
  for (const Hook hook : hooks) {
    const Tensor own = found.emplace_back(at::empty({rows.size(), hook.width(model.architecture())}, at::kFloat));
    taps.push_back({hook, [&, own](const Tensor& gradient) {
                      own.narrow(0, batch.begin - rows.begin, batch.size()).copy_(gradient.mean(1));
                    }});
  }
  for (Index first = rows.begin; first < rows.end; first += targets) {
    batch = {first, std::min(first + targets, rows.end)};
    model.backward(tape, batch.size(), taps);
  }
  return found;
}

}  // namespace mechgraph
