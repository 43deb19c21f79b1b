; Each loop runs longer than recursion may be deep.
(define (sum-to n total) (if (= n 0) total (sum-to (- n 1) (+ total n))))
(sum-to 12000 0)

(define (even? n) (or (= n 0) (odd? (- n 1))))
(define (odd? n) (cond ((= n 0) #f) (else (let ((m (- n 1))) (and #t (begin (even? m)))))))
(even? 20201)
