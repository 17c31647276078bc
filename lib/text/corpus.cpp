#include "text/corpus.hpp"

#include <fmt/ranges.h>
#include <fmt/std.h>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/json.hpp"
#include "base/lines.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "text/document_files.hpp"

namespace mechgraph {
namespace {

/// About 9,000 tokens: enough for full batches, and few enough to balance a small corpus over the ranks.
constexpr Index shard_bytes = 32'768;
constexpr Index documents_per_synthetic_shard = 128;
constexpr Index token_limit = Index{1} << 40;

std::size_t hash_with(std::size_t hash, const std::string& document) {
  return mix_bits(hash + std::hash<std::string>()(document));
}

}  // namespace

Options CorpusSettings::options() {
  return {
      paths_option("corpus.path", paths, "a text file (one document), a JSON Lines file, or a folder of them"),
      choice_option("corpus.synthetic", synthetic, SyntheticText::names(),
                    fmt::format("a generated corpus instead: {}", fmt::join(SyntheticText::names(), ", "))),
      text_option("corpus.text-field", text_field, "the field of a JSON line that holds the text"),
      integer_option("corpus.max-tokens", max_tokens, 1, token_limit, "all",
                     "keep only the first so many tokens; all of mixed is 78,749, and of python 600 snippets"),
      integer_option("corpus.seed", seed, 0, std::numeric_limits<Index>::max(), "seed of a synthetic corpus"),
  };
}

void CorpusSettings::check() const {
  if (!is_given()) bad_input("no corpus is given. Use --corpus.path FILE, or --corpus.synthetic mixed");
  if (!paths.empty() && !synthetic.empty()) bad_input("give --corpus.path or --corpus.synthetic, not both");
}

std::string CorpusSettings::description() const {
  if (!synthetic.empty()) return fmt::format("the synthetic corpus {}, seed {}", synthetic, seed);
  return paths.size() <= 3 ? fmt::to_string(fmt::join(paths, ", "))
                           : fmt::format("{} and {} more", paths.front(), paths.size() - 1);
}

Corpus::Corpus(const Communicator& comm, const CorpusSettings& settings, const Tokenizer& tokenizer)
    : text_field_(settings.text_field), max_tokens_(settings.max_tokens) {
  comm.agree([&] { settings.check(); });
  if (!settings.synthetic.empty()) {
    const SyntheticText& text = synthetic_.emplace(settings.synthetic, settings.seed);
    max_tokens_ = max_tokens_.value_or(text.default_tokens(tokenizer));
    fingerprint_ = text.fingerprint();
    return;
  }

  std::string names;  // each followed by a NUL
  comm.on_root([&] {
    for (const Path& file : list_corpus_files(settings.paths)) names += std::filesystem::absolute(file).string() + '\0';
  });
  comm.broadcast(names);
  const std::vector<std::string_view> files = split(names, '\0');
  files_.assign(files.begin(), files.end() - 1);
  cut_into_shards(comm, max_tokens_.value_or(token_limit) * tokenizer.max_token_bytes());
  comm.agree([&] {
    if (shards_.rows() == 0) bad_input("the corpus is empty: there is no text in {}", fmt::join(settings.paths, ", "));
  });
}

void Corpus::cut_into_shards(const Communicator& comm, Index byte_budget) {
  Hasher hasher;
  Index in_shard = 0;
  survey_documents(comm, files_, text_field_, [&](const DocumentRecord& document) {
    if (in_shard > 0 && shards_.values.back().file == document.extent.file) {
      shards_.values.back().bytes.end = document.extent.bytes.end;
    } else {
      shards_.values.push_back(document.extent);
    }
    shard_hashes_.resize(shards_.rows() + 1);
    shard_hashes_.back() = mix_bits(shard_hashes_.back() + document.hash);
    // Counting text, not bytes of files, gives the same shards however the documents were saved.
    in_shard += document.text_bytes;
    if (in_shard >= shard_bytes) {
      shards_.end_row();
      in_shard = 0;
    }
    hasher.add({document.digest.data(), document.digest.size()});
    text_bytes_ += document.text_bytes;
    return text_bytes_ < byte_budget;
  });
  if (in_shard > 0) shards_.end_row();
  fingerprint_ = hasher.finish();
}

Index Corpus::estimated_tokens() const {
  // English has about four bytes to a token, and code under three.
  return std::min(synthetic_ ? token_limit : text_bytes_ / 3, max_tokens_.value_or(token_limit));
}

Index Corpus::shard_count() const {
  return synthetic_ ? ceil_div(max_tokens_.value_or(0), documents_per_synthetic_shard) : shards_.rows();
}

std::vector<std::string> Corpus::read_shard(Index shard) const {
  std::vector<std::string> documents;
  if (synthetic_) {
    for (Index i = 0; i < documents_per_synthetic_shard; ++i) {
      documents.push_back(synthetic_->document(shard * documents_per_synthetic_shard + i).text);
    }
    return documents;
  }
  for (const Extent& extent : shards_[shard]) {
    read_documents(files_[extent.file], extent.bytes, text_field_, [&](std::string text, Range /*bytes*/) {
      documents.push_back(std::move(text));
      return true;
    });
  }
  if (std::accumulate(documents.begin(), documents.end(), std::size_t{0}, hash_with) != shard_hashes_[shard]) {
    bad_input("{} was changed while this job was reading it", files_[shards_[shard].front().file].string());
  }
  return documents;
}

Index write_synthetic_corpus(const CorpusSettings& settings, const Tokenizer& tokenizer, const Path& out) {
  const SyntheticText corpus(settings.synthetic, settings.seed);
  const Index wanted = settings.max_tokens.value_or(corpus.default_tokens(tokenizer));
  make_folder(out.parent_path());
  AtomicFile file(out);
  std::ofstream stream(file.temporary(), std::ios::binary);
  Progress progress("corpus", "tokens", wanted);
  Index count = 0;
  for (Index tokens = 0; tokens < wanted && stream; ++count) {
    const SyntheticText::Document document = corpus.document(count);
    stream << Json{{settings.text_field, document.text}, {"register", document.register_name}} << '\n';
    tokens += std::ssize(tokenizer.encode(document.text));
    progress.update(tokens);
  }
  if (!stream.flush()) fail("cannot write {}", out.string());
  file.commit();
  return count;
}

}  // namespace mechgraph
