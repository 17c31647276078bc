#include "attribution/tracing/graph_settings.hpp"

namespace mechgraph {

Options AttributeSettings::matrix_options() {
  return {integer_option("logits.most", logits.most, 1, 1000, "the most next tokens to explain"),
          number_option("logits.probability", logits.probability, 0, 1, "or fewer, if they are this likely together"),
          texts_option("logits.token", logit_texts, "explain this next token instead, with its leading space"),
          integer_option("max-features", most_features, 1, Index{1} << 30, "all",
                         "keep only this many, the most influential; the others count as errors")};
}

Options AttributeSettings::reading_options() {
  return {
      number_option("prune.nodes", thresholds.nodes, 0, 1, "keep the nodes that hold this share of the influence"),
      number_option("prune.edges", thresholds.edges, 0, 1, "and of their edges, those that hold this share"),
      integer_option("groups", groups, 0, 1000, "the most groups to make of the kept features"),
      integer_option("groups.check", checked_features, 0, 10'000,
                     "test the groups by ablating up to this many features, one at a time"),
      texts_option("intervene", interventions,
                   "ablate these together, as LAYER:FEATURE,LAYER:FEATURE@POSITION,group:N; with x2 or =5 after "
                   "them, scale or set them"),
      enum_option("intervene.freeze", freeze, {"attention", "none", "all"},
                  "what an intervention leaves as it was: attention (its patterns), none, or all (norms and MLPs too)"),
      text_option("neuronpedia.model", neuronpedia_model,
                  "also write each graph for Neuronpedia, which knows the model by this id"),
      text_option("neuronpedia.details", neuronpedia_details, "the URL at which you host the folder features/ for it")};
}

Options AttributeSettings::options() {
  return join(
      {{path_option("file", file, "prompts in place of PROMPT: one on each line, or in each row of a data file"),
        text_option("corpus.text-field", text_field, "that file's field or column; auto is prompt, or as in a corpus")},
       matrix_options(),
       reading_options(),
       {flag_option("details", details, "write the kept features' contexts for circuit-tracer's viewer"),
        flag_option("any-model", any_model, "accept transcoders of a model of the same shape but with other weights")},
       transcoders.options(),
       model.options(),
       compute.options()});
}

}  // namespace mechgraph
