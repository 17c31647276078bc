#include "features/pipeline/located_inputs.hpp"

#include <fmt/ranges.h>
#include "base/progress.hpp"
#include "base/shown_path.hpp"
#include "features/activations/activations.hpp"
#include "features/inputs/pass_cost.hpp"
#include "load/corpus/token_stream.hpp"

namespace mechgraph {
namespace {

/// Collective.
std::shared_ptr<const ModelText> text_for(const Communicator& comm, const PretrainedDictionary& dictionary,
                                          CorpusSettings corpus, CheckedTexts& texts) {
  const ModelSettings& model = dictionary.model.resolved;
  auto& text =
      texts[Json{model.name, model.revision, dictionary.recipe.prepend_bos, values_of(corpus.options())}.dump()];
  if (!text) text = std::make_shared<const ModelText>(comm, dictionary.model, dictionary.recipe.prepend_bos, corpus);
  return text;
}

}  // namespace

LocatedInputs::LocatedInputs(const Communicator& comm, const RunSettings& settings, CheckedTexts& texts)
    : comm_(comm),
      dictionary_(comm.root_first(
          [&] { return locate_dictionary(settings.dictionary, settings.model, HubSettings::for_rank(comm.rank())); })),
      text_(text_for(comm, dictionary_, settings.corpus, texts)),
      round_tokens_(settings.round_tokens),
      is_check_binding_(settings.health_check != false) {
  comm.broadcast(dictionary_.sha256);
  comm.broadcast(dictionary_.model.sha256);
  TokenFilter& filter = dictionary_.recipe.filter;
  if (filter.masks_special) filter.masked_ids.merge(comm.root_first([&] { return text_->reader.named_special_ids(); }));
  std::string of_its_files =
      filter == TokenFilter() ? "" : fmt::format(" {} {}", filter.positions.text(), filter.masked_ids);
  // Release 0.1.0 scaled all of such a dictionary's weights, and those codes must not pass for these.
  if (dictionary_.weights.already_scaled == StoredWeights::Scaled::all_but_decoder_bias) of_its_files += " scaled bias";
  filter.masked_ids.merge(text_->corpus.masked_tokens());
  RunSettings resolved = settings;
  resolve(resolved);
  const Option precision = resolved.compute.precision_option();
  inputs_ = {{resolved.model.name, dictionary_.model.sha256},
             {dictionary_.description(), dictionary_.sha256},
             {{settings.corpus.description(), text_->corpus.fingerprint()}, text_->corpus.counts().by_key()},
             dictionary_.recipe.hook.name(),
             precision.values().front()};
  if (dictionary_.recipe.output) inputs_.output_hook = dictionary_.recipe.predicted().name();
  if (!dictionary_.neuronpedia.empty()) inputs_.dictionary.neuronpedia = dictionary_.neuronpedia;
  fingerprint_ =
      fingerprint_of(fmt::format("{} {} {} {}{}", dictionary_.model.sha256, dictionary_.sha256,
                                 text_->corpus.fingerprint(), text_->corpus.max_tokens().value_or(0), of_its_files),
                     join({{precision}, resolved.dictionary.input_options()}));
  note(fmt::format("dictionary: {}", shown_description(dictionary_.description())));
}

void LocatedInputs::resolve(RunSettings& settings) const {
  const InputSettings& input = settings.dictionary.input;
  for (const auto& [name, is_given] : {std::pair{"model.name", !settings.model.name.empty()},
                                       {"sae.hook", !input.hook.empty()},
                                       {"sae.output-hook", !input.output_hook.empty()},
                                       {"sae.context-size", input.context_size.has_value()},
                                       {"sae.prepend-bos", input.prepend_bos.has_value()},
                                       {"sae.center", input.center.has_value()}}) {
    if (!is_given) settings.origins[name] = "the dictionary";
  }
  if (settings.corpus.max_tokens != text_->corpus.max_tokens()) settings.origins["corpus.max-tokens"] = "the corpus";
  settings.model = dictionary_.model.resolved;
  settings.dictionary = dictionary_.resolved;
  settings.corpus.max_tokens = text_->corpus.max_tokens();
  settings.corpus.paths = text_->corpus.pinned_paths();
}

WaitingCodes LocatedInputs::waiting_codes() const {
  const Index round = std::min<Index>(text_->corpus.estimated_tokens(), Pace{round_tokens_}.first_round_tokens());
  return {12 + 8 * expected_l0(dictionary_.config), round, std::min(round, segment_tokens)};
}

bool LocatedInputs::needs_check(Output& out, const Path& folder) const {
  return is_check_binding_ && comm_.from_root([&] { return read_manifest(out.folder() / folder).is_doubtful(); });
}

}  // namespace mechgraph
