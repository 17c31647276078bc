#include "circuits/pipeline/discover.hpp"
#include "commands/commands.hpp"
#include "features/formats/locate.hpp"
#include "features/results/settings.hpp"
#include "features/training/train.hpp"

namespace mechgraph {
namespace {

class FetchCommand : public Command {
 public:
  /// It takes the config of any command. Where two have an option of one name, the first gets the value.
  Options options() override {
    Options all = run_.options();
    for (Option& option : join({train_.options(), discover_.options(), destination_options(unused_)})) {
      option.is_required = false;
      if (std::ranges::count(all, option.name, &Option::name) == 0) all.push_back(option);
    }
    return all;
  }

  Result run(const Job& job) override {
    Result result;
    job.comm.on_root([&] {
      HubSettings hub = HubSettings::from_environment();
      hub.refresh = true;
      const auto add = [&](const std::string& what, const std::string& name, const std::string& commit,
                           const Path& weights) {
        result.json[what] = {{"name", name}, {"revision", commit}, {"folder", weights.parent_path()}};
        result.text += fmt::format("{:<12}{} is in {}\n", what, name, weights.parent_path().string());
      };
      PretrainedModel model;
      bool prepends_bos = run_.dictionary.input.prepend_bos != false;
      if (run_.dictionary.name.empty()) {
        model = locate_model(run_.model, hub);
      } else {
        const PretrainedDictionary dictionary = locate_dictionary(run_.dictionary, run_.model, hub);
        add("dictionary", dictionary.resolved.name, dictionary.resolved.revision, dictionary.weights.file);
        model = dictionary.model;
        prepends_bos = dictionary.recipe.prepend_bos;
      }
      add("model", model.resolved.name, model.resolved.revision, model.weights.front());
      const Tokenizer tokenizer(model.tokenizer, model.architecture.vocabulary);
      const CorpusModel reader{&tokenizer,          model.architecture.bos,  prepends_bos,
                               model.resolved.name, model.resolved.revision, hub};
      // It has the chat template.
      reader.tokenizer_config();
      if (!run_.corpus.is_on_hub()) return;
      const Corpus corpus(Communicator::self(), run_.corpus, reader);
      result.json["corpus"] = {{"paths", corpus.pinned_paths()}, {"files", corpus.files()}};
      result.text += fmt::format("{:<12}{} is in {} (files: {})\n", "corpus", run_.corpus.description(),
                                 corpus.files().back().parent_path().string(), corpus.files().size());
    });
    return result;
  }

 private:
  RunSettings run_;
  TrainSettings train_;
  DiscoverSettings discover_;
  Destination unused_;
};

}  // namespace

CommandInfo fetch_info() {
  return {"fetch", "", "download the model, dictionary and data set that a config needs, for offline compute nodes",
          "mechgraph fetch --config configs/paper.ini", make_command<FetchCommand>};
}

}  // namespace mechgraph
