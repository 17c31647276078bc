#include "base/shown_path.hpp"
#include "base/typed_json.hpp"
#include "circuits/pipeline/discover.hpp"
#include "commands/commands.hpp"
#include "features/inputs/model_text.hpp"
#include "features/pipeline/origin.hpp"
#include "features/pipeline/run_request.hpp"
#include "features/training/train.hpp"
#include "load/dictionaries/decoder.hpp"
#include "load/dictionaries/locate.hpp"
#include "members.hpp"

namespace mechgraph {
namespace {

struct FetchedRepository {
  std::string name, revision;
  /// Where the weights lie.
  std::string folder;
};
MECHGRAPH_JSON(FetchedRepository, name, revision, folder)

struct FetchedCorpus {
  /// With each data set's commit.
  std::vector<Path> paths;
  std::vector<Path> files;
};
MECHGRAPH_JSON(FetchedCorpus, paths, files)

struct FetchedInputs {
  std::optional<FetchedRepository> dictionary;
  FetchedRepository model;
  /// Only one on the hub.
  std::optional<FetchedCorpus> corpus;
};
MECHGRAPH_JSON(FetchedInputs, dictionary, model, corpus)

Document describe_fetched(const FetchedInputs& fetched, const CorpusSettings& corpus) {
  const auto place = [](const FetchedRepository& found) {
    return found.name == found.folder ? shown_path(found.folder) : fmt::format("{} is in {}", found.name, found.folder);
  };
  Facts facts{{"dictionary", fetched.dictionary ? place(*fetched.dictionary) : ""}, {"model", place(fetched.model)}};
  if (fetched.corpus) {
    const std::vector<Path>& files = fetched.corpus->files;
    facts.emplace_back("corpus", fmt::format("{} is in {} (files: {})", corpus.description(),
                                             files.back().parent_path().string(), files.size()));
  }
  return Document().facts(facts);
}

FetchedInputs fetch_inputs(const RunSettings& run, bool is_whole, const HubSettings& hub) {
  FetchedInputs result;
  PretrainedModel model;
  bool prepends_bos = run.dictionary.input.prepend_bos != false;
  if (run.dictionary.name.empty()) {
    model = locate_model(run.model, hub);
  } else {
    const PretrainedDictionary dictionary = locate_dictionary(run.dictionary, run.model, hub);
    result.dictionary = {dictionary.resolved.name, dictionary.resolved.revision, dictionary.weights.file.parent_path()};
    if (dictionary.config.is_cross_layer && (is_whole || run.reads_decoder())) read_decoder(dictionary, hub);
    model = is_whole ? locate_model(dictionary.model.resolved, hub) : locate_readout(dictionary, hub);
    prepends_bos = dictionary.recipe.prepend_bos;
  }
  result.model = {model.resolved.name, model.resolved.revision, model.weights.front().parent_path()};
  const Tokenizer tokenizer(model.tokenizer, model.architecture.vocabulary);
  CorpusModel reader = corpus_model(model, tokenizer, prepends_bos);
  reader.hub = hub;
  // These download the chat template, and the settings for generation.
  reader.tokenizer_config();
  if (is_whole) reader.end_ids();
  if (!run.corpus.is_on_hub()) return result;
  const Corpus corpus(Communicator::self(), run.corpus, reader);
  result.corpus = {corpus.pinned_paths(), corpus.files()};
  return result;
}

class FetchCommand : public Command {
 public:
  /// It takes the config of any command. Where two have an option of one name, the first gets the value.
  Options options() override {
    // The sae.hook of `train` takes several hooks.
    Options all = without(request_.options(), {"sae.hook"});
    for (Option& option : join({train_.options(), discover_.options(), destination_options(unused_)})) {
      option.is_required = false;
      if (std::ranges::count(all, option.name, &Option::name) == 0) all.push_back(option);
    }
    all.push_back(flag_option("whole-model", is_whole_,
                              "the blocks after the dictionary's hook too, which evaluate and steer need, and a "
                              "cross-layer transcoder's decoder"));
    return all;
  }

  Result run(const Job& job) override {
    Result result;
    job.comm.on_root([&] {
      HubSettings hub = HubSettings::from_environment();
      hub.refresh = true;
      if (train_.hooks.size() == 1) request_.common.dictionary.input.hook = train_.hooks.front();
      for (const RunMember& member : request_.members(hub)) {
        const FetchedInputs fetched =
            fetch_inputs(member.settings, is_whole_ || member.settings.corpus.sampled_tokens, hub);
        add_member(result, member.name,
                   {.json = fetched, .document = describe_fetched(fetched, member.settings.corpus)});
      }
    });
    return result;
  }

 private:
  RunRequest request_;
  TrainSettings train_;
  DiscoverSettings discover_;
  Destination unused_;
  bool is_whole_ = false;
};

}  // namespace

CommandInfo fetch_info() {
  return {"fetch", "", "download what a job needs, for offline nodes", "mechgraph fetch --config configs/paper.ini",
          make_command<FetchCommand>};
}

}  // namespace mechgraph
