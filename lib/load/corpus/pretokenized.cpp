#include "load/corpus/pretokenized.hpp"

#include "base/progress.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

/// Models of one family rename a few special tokens, or add some, and still read each other's ids.
bool have_same_tokens(const Tokenizer& a, const Tokenizer& b) {
  const Index shared = std::min(a.size(), b.size());
  Index different = 0;
  for (TokenId id = 0; id < shared; ++id) different += a.decode({&id, 1}) == b.decode({&id, 1}) ? 0 : 1;
  return different * 100 <= shared;
}

}  // namespace

void require_same_tokenizer(const Path& metadata, const CorpusModel& model) {
  const Json json = read_json(metadata);
  const auto name = JsonFields(json, metadata).get<std::string>("tokenizer_name", "");
  if (name.empty() || hub_id_of_model(name) == model.name) return;
  Path file;
  try {
    file = ModelFiles(name, "", model.hub).file("tokenizer.json");
  } catch (const InputError& error) {
    warn(fmt::format("corpus: {} names the tokenizer {}, which cannot be compared with the model's: {}",
                     metadata.string(), name, error.what()));
    return;
  }
  if (have_same_tokens(Tokenizer(file), *model.tokenizer)) return;
  bad_input(
      "{} says that the ids are of the tokenizer {}, but they stand for other tokens in {}. Give the text itself, or "
      "tokenise it for this model",
      metadata.string(), name, model.name);
}

}  // namespace mechgraph
