#include "live/model/run_motifs.hpp"

#include "features/pipeline/origin.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

StoredTokenizer tokenizer_of(const RunReader& run, const ModelSettings& model) {
  if (!run.motifs) bad_input("{}", run.how_to_add("motifs"));
  if (StoredTokenizer stored = run.motifs->tokenizer(); !stored.json.empty()) return stored;
  if (model.name.empty())
    bad_input(
        "the activations were made elsewhere, so their tokenizer is not known. Name their model with --model.name");
  return load_tokenizer(model, run.graphs.vocabulary(), HubSettings::from_environment());
}

}  // namespace

RunMotifs::RunMotifs(const RunReader& run, const MovedWeights& moved)
    : settings(with_origin(run.settings, moved)),
      stored(tokenizer_of(run, settings.model)),
      tokenizer(JsonFields(parse_json(stored.json, run.folder.motifs().string()), run.folder.motifs().string())),
      tokenize({&tokenizer, stored.bos, settings.dictionary.input.prepend_bos.value_or(true), settings.model.name,
                settings.model.revision},
               settings.corpus),
      predictor(run.motifs.value(), run.vocabulary, tokenizer.size()) {}

}  // namespace mechgraph
