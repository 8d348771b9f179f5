// new and delete, with sizes that are too large and constructors that throw.
#include "program.h"

struct Node {
  int value;
  Node *next;
  explicit Node(int k);
};

void keep(char *block);
int too_large(int k);
int sized_by_argument(long size);
Node *pushed(Node *list, int k);
int popped(Node *&list);

#ifndef OUTSIDE
int too_large(int k) {
  try {
    unsigned long size = ~0ul / 2 + 9;
    keep(new char[size]);
  } catch (...) {
    return opaque(k) + 1;
  }
  return 0;
}

int sized_by_argument(long size) {
  try {
    char *block = new char[size];
    block[0] = 3;
    keep(block);
    int first = block[0];
    delete[] block;
    return first;
  } catch (...) {
    return -1;
  }
}

Node *pushed(Node *list, int k) {
  Node *node = new Node(k);
  node->next = list;
  return node;
}

int popped(Node *&list) {
  Node *node = list;
  int value = node->value;
  list = node->next;
  delete node;
  return value;
}
#else
Node::Node(int k) : value(k) {
  if (k == 2) throw k;
}

void keep(char *block) { mix(block[0]++); }

int main() {
  Node *list = nullptr;
  EACH(k) {
    mix(too_large(k)), mix(sized_by_argument(k < 0 ? k : k % 50 + 1));
    try {
      list = pushed(list, k);
    } catch (int) {
      mix(2000);
    }
  }
  while (list) mix(popped(list));
}
#endif
