; The symbol table keeps only the symbols that the program can still reach.
(define (numbered n) (string->symbol (string-append "symbol-" (number->string n))))
(define (make-symbols n made) (if (= n 0) made (make-symbols (- n 1) (cons (numbered n) made))))
(define (live-symbols) (collect-garbage) (symbol-count))
(define kept '())
(define before 0)

(set! before (live-symbols))
(set! kept (make-symbols 500 '()))
(- (live-symbols) before)

(set-cdr! (cdr kept) '())
(- (live-symbols) before)
(map symbol->string kept)
(eq? (car kept) (numbered 1))
