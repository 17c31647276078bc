#include "load/corpus/corpus_settings.hpp"

#include "base/strings.hpp"
#include "base/typed_json.hpp"
#include "commands/commands.hpp"
#include "load/models/pretrained.hpp"

namespace mechgraph {
namespace {

struct WrittenCorpus {
  Index documents = 0;
  std::string file;
};
MECHGRAPH_JSON(WrittenCorpus, documents, file)

class CorpusCommand : public Command {
 public:
  Options options() override {
    return join({destination_options(out_, "the file to write"),
                 without(corpus_.options(), {"corpus.path", "corpus.sample", "corpus.token-type",
                                             "corpus.special-tokens", "corpus.bad-chats", "corpus.mask-token"}),
                 model_.options()});
  }

  Result run(const Job& job) override {
    WrittenCorpus result{.file = out_.folder};
    job.comm.on_root([&] {
      OwnFile file(out_, corpus_format, {});
      const Tokenizer tokenizer(locate_tokenizer(model_, HubSettings::from_environment()));
      result.documents = write_synthetic_corpus(corpus_, tokenizer, file.target());
    });
    return {.json = result,
            .document =
                Document().text(fmt::format("wrote {} documents to {}", with_commas(result.documents), result.file))};
  }

 private:
  Destination out_;
  CorpusSettings corpus_{.synthetic = "mixed"};
  /// Its tokenizer counts the tokens.
  ModelSettings model_;
};

}  // namespace

CommandInfo corpus_info() {
  return {"corpus", "", "write a synthetic corpus as JSON Lines",
          "mechgraph corpus --corpus.synthetic mixed --corpus.seed 7 --out mixed.jsonl", make_command<CorpusCommand>};
}

}  // namespace mechgraph
