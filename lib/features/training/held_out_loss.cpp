#include "features/training/held_out_loss.hpp"

#include "base/progress.hpp"
#include "engine/dictionary/splicer.hpp"
#include "features/inputs/scores.hpp"

namespace mechgraph {

std::vector<SplicedScores> held_out_losses(const Communicator& comm, const PretrainedModel& model,
                                           std::vector<PassMember> members, std::span<const Dictionary> dictionaries,
                                           const Ragged<TokenId>& held_out, Index tokens, const Device& device) {
  for (PassMember& member : members) member.stays = true;
  std::optional<Splicer> splicer;
  try {
    comm.agree([&] {
      splicer.emplace(*model.checkpoint(), column(members, &PassMember::recipe),
                      plan_pass(model.architecture, members, device, PassKind::splicing));
    });
  } catch (const AgreedError& error) {
    note(fmt::format("train: the loss recovered is left out, since it needs the whole model: {}", error.what()));
    return {};
  }
  // Evenly from all the rows, since neighbours come from one document.
  const Index stride = std::max<Index>(comm.sum(held_out.total()) / tokens, 1);
  Ragged<TokenId> sample;
  for (Index row = 0; row < held_out.rows(); row += stride) sample.push_back(held_out[row]);
  const Activity activity("train: measuring the loss with the result spliced in");
  std::vector<SplicedScores> losses;
  for (const Splicer::Result& result :
       comm.agreed([&] { return splicer.value().measure(sample, PassDictionaries(dictionaries)); }))
    losses.push_back(score_loss(comm, result.loss));
  return losses;
}

}  // namespace mechgraph
