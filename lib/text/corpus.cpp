#include "text/corpus.hpp"

#include <fmt/ranges.h>
#include <fmt/std.h>

#include <ranges>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/json.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "text/corpus_files.hpp"

namespace mechgraph {
namespace {

/// About 9,000 tokens: enough for full batches, and few enough to balance a small corpus over the ranks.
constexpr Index shard_bytes = 32'768;
constexpr Index documents_per_synthetic_shard = 128;
constexpr Index token_limit = Index{1} << 40;

}  // namespace

Options CorpusSettings::options() {
  return {
      paths_option("corpus.path", paths, "a file of text, JSON, CSV or token ids, a folder, or a pattern"),
      choice_option("corpus.synthetic", synthetic, SyntheticText::names(),
                    fmt::format("a generated corpus instead: {}", fmt::join(SyntheticText::names(), ", "))),
      text_option("corpus.text-field", text_field, "the field or column that holds the text"),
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

Corpus::Corpus(const Communicator& comm, const CorpusSettings& settings, const Tokenizer& tokenizer,
               std::optional<TokenId> bos)
    : tokenizer_(&tokenizer),
      bos_(bos),
      options_{settings.text_field, tokenizer.size()},
      max_tokens_(settings.max_tokens) {
  comm.agree([&] { settings.check(); });
  if (!settings.synthetic.empty()) {
    const SyntheticText& text = synthetic_.emplace(settings.synthetic, settings.seed);
    max_tokens_ = max_tokens_.value_or(text.default_tokens(tokenizer));
    fingerprint_ = text.fingerprint();
    return;
  }

  std::string names;  // each followed by a NUL
  comm.on_root([&] {
    const auto [texts, results] = list_corpus_files(settings.paths);
    for (const Path& file : texts) names += std::filesystem::absolute(file).string() + '\0';
    if (results.empty()) return;
    note(fmt::format("corpus: left out {} results of mechgraph, such as {}", with_commas(std::ssize(results)),
                     results.front()));
  });
  comm.broadcast(names);
  const std::vector<std::string_view> files = split(names, '\0');
  files_.assign(files.begin(), files.end() - 1);
  // The least of 64 bytes leaves room for ids that are mostly padding.
  cut_into_shards(comm, max_tokens_.value_or(token_limit) * std::max<Index>(tokenizer.max_token_bytes(), 64));
  comm.agree([&] { report_skipped(settings); });
}

void Corpus::cut_into_shards(const Communicator& comm, Index byte_budget) {
  Hasher hasher;
  const auto visit = [&](const DocumentRecord& record) {
    if (record.kind == DocumentRecord::Kind::empty) ++skipped_texts_;
    if (record.kind == DocumentRecord::Kind::binary_file) skipped_files_.push_back(files_[record.extent.file]);
    if (record.kind != DocumentRecord::Kind::document) return true;
    add_to_shards(record);
    hasher.add({record.digest.data(), record.digest.size()});
    return text_bytes_ < byte_budget;
  };
  survey_documents(comm, files_, options_, visit, {.ahead_bytes = std::min(byte_budget, SurveyLimits().ahead_bytes)});
  if (bytes_in_last_shard_ > 0) shards_.end_row();
  fingerprint_ = hasher.finish();
}

void Corpus::add_to_shards(const DocumentRecord& document) {
  if (bytes_in_last_shard_ > 0 && shards_.values.back().file == document.extent.file) {
    shards_.values.back().bytes.end = document.extent.bytes.end;
  } else {
    shards_.values.push_back(document.extent);
  }
  shard_hashes_.resize(shards_.rows() + 1);
  shard_hashes_.back() = mix_bits(shard_hashes_.back() + document.hash);
  is_compressed_ = is_compressed_ || document.is_compressed;
  // Counting text, not bytes of files, gives the same shards however the documents were saved.
  text_bytes_ += document.bytes;
  bytes_in_last_shard_ += document.bytes;
  if (bytes_in_last_shard_ < shard_bytes) return;
  shards_.end_row();
  bytes_in_last_shard_ = 0;
}

void Corpus::report_skipped(const CorpusSettings& settings) const {
  std::vector<std::string> skipped;
  if (skipped_texts_ > 0) skipped.push_back(fmt::format("empty or null texts: {}", with_commas(skipped_texts_)));
  if (!skipped_files_.empty()) {
    skipped.push_back(fmt::format("binary files: {}, such as {}. Archives other than gzip and zstd must be unpacked",
                                  with_commas(skipped_files()), skipped_files_.front()));
  }
  const std::string sentence = skipped.empty() ? "" : fmt::format("skipped {}", fmt::join(skipped, "; "));
  if (shards_.rows() == 0) {
    bad_input("the corpus is empty: there is no text in {}{}{}", fmt::join(settings.paths, ", "),
              skipped.empty() ? "" : "; ", sentence);
  }
  if (!skipped.empty()) warn("corpus: " + sentence);
}

Index Corpus::estimated_tokens() const {
  // English has about four bytes to a token, and code under three.
  return std::min(synthetic_ ? token_limit : text_bytes_ / 3, max_tokens_.value_or(token_limit));
}

Index Corpus::shard_count() const {
  return synthetic_ ? ceil_div(max_tokens_.value_or(0), documents_per_synthetic_shard) : shards_.rows();
}

void Corpus::tokenize(const Document& document, Ragged<TokenId>& documents) const {
  documents.push_back_in_pieces(tokenizer_->encode(document.text), max_document_tokens);
  for (const auto ids : std::views::split(document.ids, bos_.value_or(-1))) {
    documents.push_back_in_pieces(ids, max_document_tokens);
  }
}

Ragged<TokenId> Corpus::read_shard(Index shard) const {
  Ragged<TokenId> documents;
  if (synthetic_) {
    for (Index i = 0; i < documents_per_synthetic_shard; ++i) {
      tokenize({synthetic_->document(shard * documents_per_synthetic_shard + i).text}, documents);
    }
    return documents;
  }
  std::size_t hash = 0;
  for (const auto& [file, bytes] : shards_[shard]) {
    if (open_.first != file || !open_.second->is_compressed()) {
      open_ = {file, std::make_unique<DocumentFile>(files_[file], options_)};
    }
    open_.second->seek(bytes.begin);
    while (const std::optional<Document> document = open_.second->next(bytes.end)) {
      if (document->is_empty()) continue;
      hash = mix_bits(hash + quick_hash(*document));
      tokenize(*document, documents);
    }
  }
  if (hash != shard_hashes_[shard]) {
    bad_input("{} was changed while this job was reading it", files_[shards_[shard].front().file].string());
  }
  return documents;
}

Ragged<TokenId> Corpus::sample(Index tokens) const {
  tokens = std::min(tokens, max_tokens_.value_or(tokens));
  Ragged<TokenId> first;
  for (Index shard = 0; shard < shard_count() && first.total() < tokens; ++shard) {
    const Ragged<TokenId> documents = read_shard(shard);
    for (Index i = 0; i < documents.rows() && first.total() < tokens; ++i) {
      first.push_back(documents[i].first(std::min(documents.range(i).size(), tokens - first.total())));
    }
  }
  return first;
}

Index write_synthetic_corpus(const CorpusSettings& settings, const Tokenizer& tokenizer, const Target& out) {
  const SyntheticText corpus(settings.synthetic, settings.seed);
  const Index wanted = settings.max_tokens.value_or(corpus.default_tokens(tokenizer));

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
  if (!stream.flush()) cannot_write(out.path, errno);
  file.commit();
  return count;
}

}  // namespace mechgraph
