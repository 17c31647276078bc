// bench_documents FILE: prints the seconds that one thread takes to read a corpus's documents, their number and bytes.

#include "base/json.hpp"
#include "base/progress.hpp"
#include "load/documents/document_file.hpp"

int main(int argc, char** argv) try {
  using namespace mechgraph;
  if (argc != 2) return 2;
  const DocumentOptions options;
  const Stopwatch stopwatch;
  Index documents = 0;
  Index bytes = 0;
  for (const auto file = DocumentFile::open(argv[1], options);
       const std::optional<CorpusDocument> document = file->next(whole_file.end); ++documents) {
    bytes += std::ssize(document->text);
  }
  fmt::print("{}\n", Json{{"seconds", stopwatch.seconds()}, {"documents", documents}, {"bytes", bytes}}.dump());
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
