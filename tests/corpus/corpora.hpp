#pragma once

#include "load/corpus/corpus.hpp"
#include "support/ranks.hpp"

namespace mechgraph {

/// Reads with a tiny tokenizer whose BOS, <|endoftext|>, has the id 0.
class Corpora : public OnAllRanks {
 protected:
  Corpus corpus_of(const Path& path, CorpusSettings settings = {}) const {
    settings.paths.push_back(path);
    return {comm, settings, model};
  }
  std::vector<std::vector<TokenId>> ids_in(const Path& path, const CorpusSettings& settings = {}) const {
    const Ragged<TokenId> documents = corpus_of(path, settings).sample(max_corpus_tokens);
    comm.barrier();  // the root may write the file anew
    std::vector<std::vector<TokenId>> all;
    all.reserve(documents.rows());
    for (Index i = 0; i < documents.rows(); ++i) all.emplace_back(documents[i].begin(), documents[i].end());
    return all;
  }
  std::vector<std::string> documents_in(const Path& path, const CorpusSettings& settings = {}) const {
    std::vector<std::string> texts;
    for (const std::vector<TokenId>& ids : ids_in(path, settings)) texts.push_back(tiny.decode(ids));
    return texts;
  }
  Index counted(const Path& path, const char* key, const CorpusSettings& settings = {}) const {
    return comm.broadcast_value(corpus_of(path, settings).counts().by_key()[key]);
  }
  std::string fault(const std::string& name, std::string_view content, const CorpusSettings& settings = {}) const {
    return refusal([&] { documents_in(write(name, content), settings); });
  }

  const Tokenizer tiny{fixture("tiny-neox/tokenizer.json")};
  CorpusModel model{&tiny, 0, true, fixture("tiny-neox")};
};

}  // namespace mechgraph
